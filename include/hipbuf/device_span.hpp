/// @file
/// Contiguous elements in device memory, as the host and kernels see them.
#pragma once

#include <hipbuf/detail/view/span_base.hpp>
#include <hipbuf/device_view.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Contiguous elements in device memory that something else owns. It is cheap to copy and to pass to a kernel.
/// It has no `begin` and `end`, with which it would pass for a host range.
template <class T>
class device_span : public detail::span_base<T, detail::device_space> {
 public:
  using detail::span_base<T, detail::device_space>::span_base;

  /// Element `i`, in a kernel. The index is checked where `HIPBUF_CHECK_INDICES` is defined.
#ifdef HIPBUF_DETAIL_DEVICE
  template <detail::subscript I, bool Checked = HIPBUF_DETAIL_CHECKS_INDICES>
  HIPBUF_DETAIL_DEVICE T& operator[](I i) const {
    HIPBUF_DETAIL_KERNEL_ONLY();
    if constexpr (Checked) {
      detail::check_current(tag_of(*this));
      detail::check_index(+i, this->size());
    }
    return this->data()[+i];
  }
#else
  template <detail::integer I>
  T& operator[](I i) const = delete;  // device memory cannot be indexed on the host
#endif
};

/// Deduces the element type from a raw pointer.
template <class T, detail::integer I>
device_span(T*, I) -> device_span<T>;

}  // namespace hipbuf::inline HIPBUF_RELEASE
