/// @file
/// The loop over a thread's share of the indices.
#pragma once

#include <hipbuf/detail/base/count.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

#ifdef HIPBUF_DETAIL_DEVICE
/// This thread's share of the indices below `n`, so that a kernel is right for any grid along x:
/// `for (std::size_t i : grid_stride(n))`.
class grid_stride {
 public:
  /// @cond
  struct iterator {
    detail::size_t index;
    HIPBUF_DETAIL_DEVICE detail::size_t operator*() const { return index; }
    HIPBUF_DETAIL_DEVICE void operator++() { index += detail::size_t{gridDim.x} * blockDim.x; }
    HIPBUF_DETAIL_DEVICE bool operator!=(iterator last) const { return index < last.index; }
  };
  /// @endcond

  /// A negative `n` gives no indices.
  template <detail::integer I>
  HIPBUF_DETAIL_DEVICE explicit grid_stride(I n) : size_(detail::is_negative(n) ? 0 : static_cast<detail::size_t>(n)) {}

  /// This thread's first index.
  [[nodiscard]] HIPBUF_DETAIL_DEVICE static iterator begin() {
    return {detail::size_t{blockIdx.x} * blockDim.x + threadIdx.x};
  }
  /// The bound.
  [[nodiscard]] HIPBUF_DETAIL_DEVICE iterator end() const { return {size_}; }

 private:
  detail::size_t size_;
};
#endif

}  // namespace hipbuf::inline HIPBUF_RELEASE
