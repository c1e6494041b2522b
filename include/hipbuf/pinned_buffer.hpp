/// @file
/// The owner of page-locked host memory.
#pragma once

#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/owner/basic_buffer.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/pinned_pool.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/view.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Owns elements in page-locked host memory, which every device copies to and from without making the host wait.
/// It is a contiguous range. It may be dropped while a transfer is queued.
template <class T>
class pinned_buffer : public detail::basic_buffer<T, detail::memory_kind::pinned, pinned_buffer<T>> {
 public:
  using detail::basic_buffer<T, detail::memory_kind::pinned, pinned_buffer>::basic_buffer;

  /// An empty buffer. It calls nothing.
  pinned_buffer() noexcept = default;

  /// `n` elements from a pool, freed in the order of `s`.
  /// @throws usage_error if `s` is empty or on another device, or the pool would have to grow while it is captured.
  pinned_buffer(detail::count n, const stream_ref& s, pinned_pool& pool) {
    detail::require_open(info_of(s), n.where);
    this->allocate_on(n, info_of(s), source_of(pool, n.where));
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
