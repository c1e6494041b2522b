// Recognises whatever names memory (owners, spans, views and ranges), and gives its span or view.
#pragma once

#include <hipbuf/device_span.hpp>
#include <hipbuf/host_span.hpp>
#include <span>
#include <type_traits>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Contiguous elements with a size, as std::span takes them.
template <class R>
concept host_range = requires(R& r) { std::span(r); };

template <host_range R>
using range_element = typename decltype(std::span(std::declval<R&>()))::element_type;

/// A range whose elements outlive it, or that is not a temporary.
template <class R>
concept lasting_range = host_range<R> && std::ranges::borrowed_range<R>;

template <class X>
inline constexpr bool is_span = false;
template <class T>
inline constexpr bool is_span<device_span<T>> = true;
template <class T>
inline constexpr bool is_span<host_span<T>> = true;

template <class X>
inline constexpr bool is_view = false;
template <class T, size_t Rank, order... Fastest>
inline constexpr bool is_view<device_view<T, Rank, Fastest...>> = true;
template <class T, size_t Rank>
inline constexpr bool is_view<host_view<T, Rank>> = true;

template <class X>
inline constexpr bool is_device_typed = false;
template <class T>
inline constexpr bool is_device_typed<device_span<T>> = true;
template <class T, size_t Rank, order... Fastest>
inline constexpr bool is_device_typed<device_view<T, Rank, Fastest...>> = true;

/// One of the library's owners, which gives its span or view to `contents_of`.
template <class X>
concept owner = requires(X& x) { contents_of(x); };

/// Anything that names memory.
template <class X>
concept operand = is_span<std::remove_cvref_t<X>> || is_view<std::remove_cvref_t<X>> || owner<X> || host_range<X>;

/// Whether a span or view may be kept of it.
template <class X>
concept lasting = std::is_lvalue_reference_v<X> || is_span<std::remove_cvref_t<X>> || is_view<std::remove_cvref_t<X>> ||
                  lasting_range<X>;

/// The span or view of an operand.
template <operand X>
auto view_of(X& x) {
  if constexpr (is_span<std::remove_const_t<X>> || is_view<std::remove_const_t<X>>) {
    return x;
  } else if constexpr (owner<X>) {
    return contents_of(x);
  } else {
    const std::span elements(x);
    return host_span<range_element<X>>(from_parts{}, elements.data(), elements.size(), {});
  }
}

template <class X>
using view_type_of = decltype(view_of(std::declval<std::remove_reference_t<X>&>()));

template <operand X>
auto span_to_view(X&& x) {
  static_assert(lasting<X>, "hipbuf: a view of a temporary would dangle");
  return view_of(x);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
