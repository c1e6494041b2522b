/// @file
/// An array of several axes in device memory, as the host and kernels see it.
#pragma once

#include <hipbuf/detail/view/view_base.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// An array of `Rank` axes with signed strides, in device memory that something else owns.
template <class T, detail::size_t Rank>
class device_view : public detail::view_base<T, Rank, detail::device_space> {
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

}  // namespace hipbuf::inline HIPBUF_RELEASE
