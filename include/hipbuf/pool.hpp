/// @file
/// Stream-ordered pools of device and pinned memory.
#pragma once

#include <hipbuf/buffer.hpp>
#include <hipbuf/detail/pool/directory.hpp>
#include <limits>

namespace hipbuf {

/// Where a pool of device memory gets its chunks.
enum class pool_backing : unsigned char {
  malloc,        ///< `hipMalloc`, whose pointers MPI takes.
  malloc_async,  ///< `hipMallocAsync`'s allocator, in a HIP pool of its own. AMD labels it beta.
};

/// How to make a pool. Sizes are in bytes.
struct pool_options {
  /// The most that it may reserve.
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  /// The most that it keeps idle, as far as whole chunks can be given back. A free that passes this waits for the
  /// device.
  std::size_t max_idle = std::numeric_limits<std::size_t>::max();
  /// Reserved at once, as one chunk.
  std::size_t reserve = 0;
  /// For device memory only.
  pool_backing backing = pool_backing::malloc;
};

/// A pool's figures. Sizes are in bytes.
struct pool_stats {
  std::size_t used = 0;      ///< Held by live buffers, each rounded up to 256.
  std::size_t reserved = 0;  ///< Held from the runtime, used or idle.
  std::size_t peak = 0;      ///< The most that was ever reserved.
  std::size_t hits = 0;      ///< Allocations served from memory that was reserved already.
  std::size_t misses = 0;    ///< Allocations for which the pool grew.
};

namespace detail {

/// The handle of a pool of either kind.
template <memory_kind Kind>
class basic_pool {
 public:
  /// Leaves `other` empty: its members then throw usage_error.
  basic_pool(basic_pool&& other) noexcept = default;
  /// Destroys this pool, and leaves `other` empty.
  basic_pool& operator=(basic_pool&& other) noexcept {
    const basic_pool dying(from_parts{}, std::exchange(core_, std::exchange(other.core_, nullptr)));
    return *this;
  }
  /// Frees what is idle. Live buffers stay valid, and their memory is freed after them.
  ~basic_pool() {
    if (core_) core_->retire();
  }

  /// The device whose streams it serves.
  [[nodiscard]] hipbuf::device device(call_site where = call_site::here()) const {
    return {from_parts{}, core(where).settings.device};
  }

  /// Its figures now.
  [[nodiscard]] pool_stats stats(call_site where = call_site::here()) const {
    const pool_figures f = core(where).figures();
    return {f.used, f.reserved, f.peak, f.hits, f.misses};
  }

  /// Reserves `bytes` more as one chunk, which serves any stream.
  /// @throws out_of_memory at the limit, or if there is not enough.
  void reserve(count bytes) {
    pool_core& pool = core(bytes.where);
    if (bytes != 0) pool.reserve(round_up(checked_bytes(bytes, 1, bytes.where), free_lists::granule), bytes.where);
  }

  /// Waits for the work on freed buffers, and gives back wholly idle chunks until at most `keep` bytes are reserved.
  /// @throws hip_error if the runtime fails.
  void trim(count keep) { core(keep.where).trim(keep, keep.where); }
  /// The same, keeping nothing.
  void trim(call_site where = call_site::here()) { trim({0, where}); }

 protected:
  /// @cond
  basic_pool(int device, const pool_options& options, call_site where)
      : basic_pool(from_parts{}, create(device, options, where)) {
    reserve({options.reserve, where});
  }
  basic_pool(from_parts, std::shared_ptr<pool_core> core) noexcept : core_(std::move(core)) {}
  /// @endcond

 private:
  template <class Pool>
  friend struct pooled;

  static std::shared_ptr<pool_core> create(int device, const pool_options& options, call_site where) {
    const bool stream_ordered = options.backing == pool_backing::malloc_async;
    if (options.reserve > options.limit) {
      fail<bounds_error>(where, "a reservation of %zu bytes is above the pool's limit of %zu", options.reserve,
                         options.limit);
    }
    if (stream_ordered && Kind == memory_kind::pinned)
      fail<usage_error>(where, "a pinned pool has no malloc_async backing");
    if (stream_ordered && device_attribute(hipDeviceAttributeMemoryPoolsSupported, device, where) == 0) {
      fail<usage_error>(where, "device %d does not support hipMallocAsync; use pool_backing::malloc", device);
    }
    start_checker(where);
    return the_pools().create({Kind, device, options.limit, options.max_idle, stream_ordered});
  }

  [[nodiscard]] pool_core& core(call_site where) const {
    if (!core_) fail<usage_error>(where, "the pool is empty: it was moved from");
    return *core_;
  }

  std::shared_ptr<pool_core> core_;
};

}  // namespace detail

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
  memory_pool(detail::from_parts tag, std::shared_ptr<detail::pool_core> core) noexcept
      : basic_pool(tag, std::move(core)) {}
  /// @endcond
};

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

namespace detail {

[[gnu::cold, gnu::noinline]] inline memory_pool& start_default_pool(std::atomic<memory_pool*>& slot, int device,
                                                                    call_site where) {
  const pool_settings settings{
      .device = device,
      .limit = number_from_environment("HIPBUF_POOL_LIMIT", where, true).value_or(SIZE_MAX),
      .max_idle = number_from_environment("HIPBUF_POOL_MAX_IDLE", where, true).value_or(SIZE_MAX),
      .yields = true};
  start_checker(where);
  auto fresh = std::make_unique<memory_pool>(from_parts{}, the_pools().create(settings));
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

template <class Pool>
struct pooled {
  static placement place(const request& asked, const stream_info& s, Pool* pool) {
    require_open(s, asked.where);
    if constexpr (std::is_same_v<Pool, memory_pool>) {
      if (pool == nullptr) pool = &default_pool({from_parts{}, s.device}, asked.where);
    }
    pool_core& core = pool->core(asked.where);
    return detail::place(asked, watcher(),
                         [&](std::size_t bytes) { return allocate_pooled(core, bytes, s, asked.where); });
  }
};

}  // namespace detail

}  // namespace hipbuf
