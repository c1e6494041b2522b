/// @file
/// All the spans and views, and `view`, which gives any range a shape.
#pragma once

#include <hipbuf/detail/view/operand.hpp>
#include <hipbuf/device_span.hpp>
#include <hipbuf/device_view.hpp>
#include <hipbuf/error.hpp>
#include <hipbuf/grid_stride.hpp>
#include <hipbuf/host_span.hpp>
#include <hipbuf/host_view.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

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

}  // namespace hipbuf::inline HIPBUF_RELEASE
