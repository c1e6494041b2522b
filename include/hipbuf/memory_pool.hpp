/// @file
/// Stream-ordered pools of device memory, and the default pool of each device.
#pragma once

#include <atomic>
#include <hipbuf/detail/base/environment.hpp>
#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/pool/basic_pool.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Device memory for `device_buffer<T>(n, stream, pool)`. It is move-only, and threads may share it.
class memory_pool : public detail::basic_pool<detail::memory_kind::device> {
 public:
  /// A pool on the current device.
  /// @throws bounds_error if the reservation is above the limit.
  /// @throws usage_error if the device does not support the backing.
  /// @throws out_of_memory if the reservation is not to be had, and hip_error if the runtime fails.
  explicit memory_pool(const pool_options& options = {}, call_site where = call_site::here())
      : basic_pool(detail::current_device(where), options, where) {}
  /// A pool on that device.
  explicit memory_pool(hipbuf::device d, const pool_options& options = {}, call_site where = call_site::here())
      : basic_pool(d.id(), options, where) {}

  /// @cond
  memory_pool(detail::from_parts tag, std::shared_ptr<detail::pool_base> core) noexcept
      : basic_pool(tag, std::move(core)) {}
  /// @endcond
};

namespace detail {

[[gnu::cold]] inline memory_pool& start_default_pool(std::atomic<memory_pool*>& slot, int device, call_site where) {
  const pool_settings settings{
      .device = device,
      .limit = number_from_environment("HIPBUF_POOL_LIMIT", where, true).value_or(SIZE_MAX),
      .max_idle = number_from_environment("HIPBUF_POOL_MAX_IDLE", where, true).value_or(SIZE_MAX)};
  auto fresh = std::make_unique<memory_pool>(from_parts{}, make_pool(settings, where));
  memory_pool* first = nullptr;
  return slot.compare_exchange_strong(first, fresh.get()) ? *fresh.release() : *first;
}

}  // namespace detail

/// The pool that `device_buffer<T>(n, stream)` takes from. `HIPBUF_POOL_LIMIT` and `HIPBUF_POOL_MAX_IDLE` set its
/// options.
/// @throws usage_error if either variable is malformed.
[[nodiscard]] HIPBUF_DETAIL_SHARED inline memory_pool& default_pool(device d = device::current(),
                                                                    call_site where = call_site::here()) {
  static std::atomic<memory_pool*> pools[detail::max_devices];
  if (memory_pool* const pool = pools[d.id()].load(std::memory_order_acquire)) return *pool;
  return detail::start_default_pool(pools[d.id()], d.id(), where);
}

namespace detail {

/// Null but where set_default_resource has been called.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<memory_source*> default_resources[max_devices] = {};

/// Where a buffer comes from that is made on a stream and names no source.
inline memory_source& default_source(int id, call_site where) {
  memory_source* const own = default_resources[id].load(std::memory_order_acquire);
  if (own != nullptr && inside_resource == resource_call::none) return *own;
  return source_of(default_pool({from_parts{}, id}, where), where);
}

}  // namespace detail

}  // namespace hipbuf::inline HIPBUF_RELEASE
