// The typed front of every copy and fill. Strided views need section_copy.hpp too, which a file that only has
// buffers and spans can do without.
#pragma once

#include <hipbuf/detail/fill_engine.hpp>
#include <hipbuf/detail/sections.hpp>

namespace hipbuf::detail {

/// Defined in copy.hpp.
template <class From, class To>
struct strided_transfer;

template <class To>
consteval bool check_destination() {
  using target = view_type_of<To>;
  static_assert(std::is_trivially_copyable_v<typename target::value_type>,
                "hipbuf: elements must be trivially copyable");
  static_assert(!std::is_const_v<typename target::element_type>, "hipbuf: the destination is const");
  static_assert(lasting<To>, "hipbuf: the destination is a temporary, which nothing could read afterwards");
  return !std::is_const_v<typename target::element_type>;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_length(const section& from, const section& to,
                                                                 std::size_t element, const manner& how) {
  fail<bounds_error>(how.where, "%s of %zu elements (%zu bytes) into a %s of %zu", how.name, from.element / element,
                     from.element, to.typed_device ? "device buffer" : "host range", to.element / element);
}

template <class From, class To>
void transfer(From&& source, To&& destination, const manner& how) {
  const auto from = view_of(source);
  const auto to = view_of(destination);
  using from_type = view_type_of<From>;
  using to_type = view_type_of<To>;
  constexpr bool same_elements = std::is_same_v<typename from_type::value_type, typename to_type::value_type>;
  constexpr bool same_rank = rank_of<from_type>() == rank_of<to_type>();
  static_assert(same_elements, "hipbuf: the source and the destination have different element types");
  static_assert(same_rank, "hipbuf: the source and the destination differ in rank; give both a shape with view()");
  if constexpr (check_destination<To>() && same_elements && same_rank) {
    if (how.stream != nullptr) require_open(*how.stream, how.where);
    if constexpr (is_view<from_type> || is_view<to_type>) {
      strided_transfer<from_type, to_type>::copy(from, to, how);
    } else {
      const section all = section_of(from);
      section room = section_of(to);
      if (all.element > room.element) refuse_length(all, room, sizeof(*to.data()), how);
      room.element = all.element;
      if (all.element != 0) copy_span(all, room, how);
    }
  }
}

template <class To>
void spread(To&& destination, const typename view_type_of<To>::value_type& value, const manner& how) {
  const auto to = view_of(destination);
  if constexpr (check_destination<To>()) {
    if (how.stream != nullptr) require_open(*how.stream, how.where);
    if (to.empty()) return;
    if constexpr (is_view<view_type_of<To>>) {
      strided_transfer<void, view_type_of<To>>::fill(to, &value, how);
    } else {
      const pattern repeated(&value, sizeof value);
      access target{section_of(to), true};
      perform(how, {&target, 1}, fill_linear, &repeated);
    }
  }
}

}  // namespace hipbuf::detail
