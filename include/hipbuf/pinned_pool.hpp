/// @file
/// Stream-ordered pools of pinned host memory.
#pragma once

#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/pool/basic_pool.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Pinned host memory for `pinned_buffer<T>(n, stream, pool)`. The host may write such a buffer at once: a block is
/// handed out again only when the work that was queued before it was freed is complete.
class pinned_pool : public detail::basic_pool<detail::memory_kind::pinned> {
 public:
  /// A pool for the streams of the current device. It throws what memory_pool's constructor throws.
  explicit pinned_pool(const pool_options& options = {}, call_site where = call_site::here())
      : basic_pool(detail::current_device(where), options, where) {}
  /// A pool for the streams of that device.
  explicit pinned_pool(hipbuf::device d, const pool_options& options = {}, call_site where = call_site::here())
      : basic_pool(d.id(), options, where) {}
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
