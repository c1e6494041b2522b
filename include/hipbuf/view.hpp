/// @file
/// Spans and views of host memory. Those of device memory, which kernels see too, come with this header.
#pragma once

#include <hipbuf/error.hpp>
#include <span>
#include <type_traits>

namespace hipbuf {

namespace detail {

/// Contiguous elements with a size, as std::span takes them.
template <class R>
concept host_range = requires(R& r) { std::span(r); };

template <host_range R>
using range_element = typename decltype(std::span(std::declval<R&>()))::element_type;

/// A range whose elements outlive it, or that is not a temporary.
template <class R>
concept lasting_range = host_range<R> && std::ranges::borrowed_range<R>;

}  // namespace detail

/// Contiguous elements in host memory that something else owns. Unlike a `std::span`, one taken from a pinned owner
/// knows that owner, so that the library can tell when it is gone.
template <class T>
class host_span : public detail::span_base<T, detail::host_space> {
 public:
  using detail::span_base<T, detail::host_space>::span_base;

  /// The first element.
  [[nodiscard]] constexpr T* begin() const noexcept { return this->data(); }
  /// One past the last element.
  [[nodiscard]] constexpr T* end() const noexcept { return this->data() + this->size(); }

  /// Element `i`.
  /// @throws bounds_error if there is none.
  template <detail::integer I>
  constexpr T& operator[](I i) const {
    detail::check_index(i, this->size());
    return this->data()[i];
  }
};

/// Deduces the element type from a raw pointer.
template <class T, detail::integer I>
host_span(T*, I) -> host_span<T>;

/// An array of `Rank` axes with signed strides, in host memory that something else owns.
template <class T, std::size_t Rank>
class host_view : public detail::view_base<T, Rank, detail::host_space> {
 public:
  using detail::view_base<T, Rank, detail::host_space>::view_base;

  /// The element at these indices.
  /// @throws bounds_error if there is none.
  template <detail::integer... I>
  constexpr T& operator()(I... indices) const {
    return this->template element<true>(indices...);
  }
};

namespace detail {

template <class X>
inline constexpr bool is_span = false;
template <class T>
inline constexpr bool is_span<device_span<T>> = true;
template <class T>
inline constexpr bool is_span<host_span<T>> = true;

template <class X>
inline constexpr bool is_view = false;
template <class T, size_t Rank>
inline constexpr bool is_view<device_view<T, Rank>> = true;
template <class T, size_t Rank>
inline constexpr bool is_view<host_view<T, Rank>> = true;

template <class X>
inline constexpr bool is_device_typed = false;
template <class T>
inline constexpr bool is_device_typed<device_span<T>> = true;
template <class T, size_t Rank>
inline constexpr bool is_device_typed<device_view<T, Rank>> = true;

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

}  // namespace detail

/// The start of any contiguous range, owner or span as a packed array with the given order and extents.
/// @throws bounds_error if the range is too short.
template <detail::operand R, detail::integer... I>
[[nodiscard]] auto view(R&& range, order layout, detail::count n, I... rest) {
  return detail::span_to_view(std::forward<R>(range)).view(layout, n, rest...);
}

/// The same in row-major order.
template <detail::operand R, detail::integer... I>
[[nodiscard]] auto view(R&& range, detail::count n, I... rest) {
  return detail::span_to_view(std::forward<R>(range)).view(n, rest...);
}

/// Its first element as a view of rank 0.
/// @throws bounds_error if the range is empty.
template <detail::operand R>
[[nodiscard]] auto view(R&& range, call_site where = call_site::here()) {
  return detail::span_to_view(std::forward<R>(range)).view(where);
}

/// An array with explicit strides, in elements, whose index (0, 0, ...) is the range's element `origin`.
/// @throws bounds_error if any of its elements lies outside the range.
template <detail::operand R, std::size_t Rank>
[[nodiscard]] auto view(R&& range, const detail::count (&extents)[Rank], const detail::signed_count (&strides)[Rank],
                        detail::count origin = 0) {
  return detail::span_to_view(std::forward<R>(range)).view(extents, strides, origin);
}

/// A `std::mdspan` of host memory, or anything with its interface, as a host_view.
/// For one of device memory, construct a device_view from it.
template <detail::mdspan_like M>
  requires(!detail::operand<M>)
[[nodiscard]] auto view(const M& m, call_site where = call_site::here()) {
  return host_view<typename M::element_type, M::rank()>(m, where);
}

}  // namespace hipbuf

/// @cond
template <class T>
inline constexpr bool std::ranges::enable_borrowed_range<hipbuf::host_span<T>> = true;
/// @endcond
