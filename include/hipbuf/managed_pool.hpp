/// @file
/// Stream-ordered pools of managed memory.
#pragma once

#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/pool/basic_pool.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Managed memory for `managed_buffer<T>(n, stream, pool)`. The host may write such a buffer at once: a block is
/// handed out again only when the work that was queued before it was freed is complete.
class managed_pool : public detail::basic_pool<detail::memory_kind::managed> {
 public:
  /// A pool for the streams of the current device. It throws what memory_pool's constructor throws.
  explicit managed_pool(const pool_options& options = {}, call_site where = call_site::here())
      : basic_pool(detail::current_device(where), options, where) {}
  /// A pool for the streams of that device.
  explicit managed_pool(hipbuf::device d, const pool_options& options = {}, call_site where = call_site::here())
      : basic_pool(d.id(), options, where) {}
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
