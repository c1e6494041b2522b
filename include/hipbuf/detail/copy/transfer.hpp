// The typed front of every copy and fill: it checks what types can tell, and erases them.
#pragma once

#include <hipbuf/detail/copy/api.hpp>
#include <type_traits>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

template <class To>
consteval bool check_destination() {
  using target = view_type_of<To>;
  static_assert(std::is_trivially_copyable_v<typename target::value_type>,
                "hipbuf: elements must be trivially copyable");
  static_assert(!std::is_const_v<typename target::element_type>, "hipbuf: the destination is const");
  static_assert(lasting<To>, "hipbuf: the destination is a temporary, which nothing could read afterwards");
  return !std::is_const_v<typename target::element_type>;
}

[[noreturn, gnu::cold]] inline void refuse_length(std::size_t n, std::size_t room, std::size_t element, bool to_device,
                                                  const call_options& how) {
  fail<bounds_error>(how.where, "%s of %zu elements (%zu bytes) into a %s of %zu", how.name, n, n * element,
                     to_device ? "device buffer" : "host range", room);
}

template <class From, class To>
consteval bool check_copy() {
  using from = view_type_of<From>;
  using to = view_type_of<To>;
  constexpr bool same_elements = std::is_same_v<typename from::value_type, typename to::value_type>;
  constexpr bool same_rank = rank_of<from>() == rank_of<to>();
  static_assert(same_elements, "hipbuf: the source and the destination have different element types");
  static_assert(same_rank, "hipbuf: the source and the destination differ in rank; give both a shape with view()");
  return check_destination<To>() && same_elements && same_rank;
}

/// The two sides of a copy: two views if either is one, and else two spans of the source's length.
template <class From, class To>
auto sides_of(const From& from, const To& to, const call_options& how) {
  if (how.stream != nullptr) require_open(*how.stream, how.where);
  if constexpr (is_view<From> || is_view<To>) {
    return std::pair(as_view(from), as_view(to));
  } else {
    if (from.size() > to.size()) refuse_length(from.size(), to.size(), sizeof(*to.data()), is_device_typed<To>, how);
    return std::pair(from, To(from_parts{}, to.data(), from.size(), tag_of(to)));
  }
}

template <class From, class To>
void transfer(From&& source, To&& destination, const call_options& how) {
  if constexpr (check_copy<From, To>()) {
    const auto [from, to] = sides_of(view_of(source), view_of(destination), how);
    if constexpr (is_view<std::remove_const_t<decltype(from)>>) {
      copy_section(section_of(from), section_of(to), how);
    } else if (!from.empty()) {
      copy_span(section_of(from), section_of(to), how);
    }
  }
}

template <class To>
void fill_operand(To&& destination, const typename view_type_of<To>::value_type& value, const call_options& how) {
  const auto to = view_of(destination);
  if constexpr (check_destination<To>()) {
    if (how.stream != nullptr) require_open(*how.stream, how.where);
    if (to.empty()) return;
    if constexpr (is_view<view_type_of<To>>) {
      fill_section(section_of(to), &value, how);
    } else {
      fill_span(section_of(to), &value, sizeof value, how);
    }
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
