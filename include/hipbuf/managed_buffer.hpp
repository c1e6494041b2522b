/// @file
/// The owner of memory that the host and devices share.
#pragma once

#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/owner/basic_buffer.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/managed_pool.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/view.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Owns elements that both the host and kernels may index. To `copy` and `launch` they are the device's.
template <class T>
class managed_buffer : public detail::basic_buffer<T, detail::memory_kind::managed, managed_buffer<T>> {
 public:
  using detail::basic_buffer<T, detail::memory_kind::managed, managed_buffer>::basic_buffer;

  /// An empty buffer. It calls nothing.
  managed_buffer() noexcept = default;

  /// `n` elements from a pool, freed in the order of `s`. The host may use them at once.
  /// @throws usage_error if `s` is empty or on another device, or the pool would have to grow while it is captured.
  managed_buffer(detail::count n, const stream_ref& s, managed_pool& pool) {
    detail::require_open(info_of(s), n.where);
    this->allocate_on(n, info_of(s), source_of(pool, n.where));
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
