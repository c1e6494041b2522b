/// @file
/// An array of several axes in device memory, as the host and kernels see it.
#pragma once

#include <hipbuf/detail/view/view_base.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// An array of `Rank` axes with signed strides, in device memory that something else owns.
template <class T, detail::size_t Rank, order... Fastest>
class device_view : public detail::view_base<T, Rank, detail::device_space> {
  static_assert(sizeof...(Fastest) == 0, "hipbuf: a device_view takes at most one order");

 public:
  using detail::view_base<T, Rank, detail::device_space>::view_base;

  /// The element at these indices, in a kernel. They are checked where `HIPBUF_CHECK_INDICES` is defined.
#ifdef HIPBUF_DETAIL_DEVICE
  template <bool Checked = HIPBUF_DETAIL_CHECKS_INDICES, detail::subscript... I>
  HIPBUF_DETAIL_DEVICE T& operator()(I... indices) const {
    HIPBUF_DETAIL_KERNEL_ONLY();
    return this->template at<Checked>(+indices...);
  }
#else
  template <detail::integer... I>
  T& operator()(I... indices) const = delete;  // device memory cannot be indexed on the host
#endif
};

/// A view whose last axis (`row_major`) or first (`column_major`) has stride 1, so that indexing it costs what indexing
/// a raw pointer does. The other strides are free. It is an ordinary view too, and its slices are ordinary ones.
template <class T, detail::size_t Rank, order Fastest>
class device_view<T, Rank, Fastest> : public device_view<T, Rank> {
  static_assert(Rank != 0, "hipbuf: a view of rank 0 has no fastest axis");
  static constexpr detail::size_t unit_axis = Fastest == order::row_major ? Rank - 1 : 0;

 public:
  /// An empty view.
  constexpr device_view() noexcept = default;

  /// The same elements as any view.
  /// @throws bounds_error if that axis has several elements and another stride.
  template <detail::adds_const<T> U>
  HIPBUF_DETAIL_HOST_DEVICE constexpr device_view(const device_view<U, Rank>& other,
                                                  call_site where = call_site::here())
      : device_view<T, Rank>(other) {
    const detail::shape<Rank>& s = shape_of(other);
    if (s.size() != 0) detail::require_unit_stride(unit_axis, s.extents[unit_axis], s.strides[unit_axis], where);
  }

  /// The element at these indices, in a kernel. They are checked where `HIPBUF_CHECK_INDICES` is defined.
#ifdef HIPBUF_DETAIL_DEVICE
  template <bool Checked = HIPBUF_DETAIL_CHECKS_INDICES, detail::subscript... I>
  HIPBUF_DETAIL_DEVICE T& operator()(I... indices) const {
    HIPBUF_DETAIL_KERNEL_ONLY();
    return this->template at<Checked, unit_axis>(+indices...);
  }
#endif
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
