// The typed front of every copy and fill: it checks what types can tell, and erases them.
#pragma once

#include <hipbuf/detail/copy/api.hpp>
#include <type_traits>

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

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_length(const section& from, const section& to,
                                                                 std::size_t element, const call_options& how) {
  fail<bounds_error>(how.where, "%s of %zu elements (%zu bytes) into a %s of %zu", how.name, from.element / element,
                     from.element, to.typed_device ? "device buffer" : "host range", to.element / element);
}

/// Checks the two sides of a copy, and gives their sections to `views`, or to `spans` if neither is a view and they are
/// not empty.
template <class From, class To, class Spans, class Views>
void with_sections(From&& source, To&& destination, const call_options& how, Spans spans, Views views) {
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
      views(section_of(as_view(from)), section_of(as_view(to)), how);
    } else {
      const section all = section_of(from);
      section room = section_of(to);
      if (all.element > room.element) refuse_length(all, room, sizeof(*to.data()), how);
      room.element = all.element;
      if (all.element != 0) spans(all, room, how);
    }
  }
}

template <class From, class To>
void transfer(From&& source, To&& destination, const call_options& how) {
  with_sections(
      source, std::forward<To>(destination), how, [](const auto&... all) { copy_span(all...); },
      [](const auto&... all) { copy_section(all...); });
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
