// What every launch goes through, whether its kernel was compiled ahead of time or at run time.
#pragma once

#include <hipbuf/detail/operation.hpp>
#include <hipbuf/launch_config.hpp>
#include <hipbuf/stream.hpp>

namespace hipbuf::detail {

/// A stream parameter that notes its call site, which a variadic function cannot take last.
struct located_stream {
  located_stream(const stream_ref& s, call_site site = call_site::here()) noexcept : info(info_of(s)), where(site) {}
  stream_info info;
  call_site where;
};

inline dim3 as_dim3(const dimensions& d) noexcept {
  return {static_cast<unsigned>(d.x), static_cast<unsigned>(d.y), static_cast<unsigned>(d.z)};
}

inline std::size_t threads_in(const dimensions& block) noexcept { return block.x * block.y * block.z; }

inline bool is_empty(const launch_config& config) noexcept {
  return config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0;
}

/// Refuses a grid or block past a limit of the device.
[[gnu::noinline]] inline void check_geometry(const launch_config& config, const device_limits& limits,
                                             call_site where) {
  const std::size_t grid[] = {config.grid.x, config.grid.y, config.grid.z};
  const std::size_t block[] = {config.block.x, config.block.y, config.block.z};
  for (std::size_t i = 0; i < 3; ++i) {
    const char axis = "xyz"[i];
    if (block[i] == 0 || block[i] > limits.max_block[i]) {
      fail<bounds_error>(where, "a block of %zu threads along %c: the device's max_block allows 1 to %zu", block[i],
                         axis, limits.max_block[i]);
    }
    if (grid[i] > limits.max_grid[i]) {
      fail<bounds_error>(where, "a grid of %zu blocks along %c: the device's max_grid is %zu", grid[i], axis,
                         limits.max_grid[i]);
    }
    if (grid[i] * block[i] > max_threads_per_axis) {
      fail<bounds_error>(where, "%zu blocks of %zu threads along %c: the limit is %zu threads along an axis", grid[i],
                         block[i], axis, std::size_t{max_threads_per_axis});
    }
  }
  if (threads_in(config.block) > limits.max_threads_per_block) {
    fail<bounds_error>(where, "a block of %zu threads: the device's max_threads_per_block is %zu",
                       threads_in(config.block), limits.max_threads_per_block);
  }
}

/// Refuses a configuration past what one kernel allows, which its registers and its own shared memory decide.
inline void check_kernel_limits(const launch_config& config, std::size_t max_threads, std::size_t static_shared,
                                std::size_t max_shared, call_site where) {
  if (threads_in(config.block) > max_threads) {
    fail<bounds_error>(where, "a block of %zu threads: this kernel's max_threads_per_block is %zu",
                       threads_in(config.block), max_threads);
  }
  if (config.shared_bytes > max_shared - lesser(static_shared, max_shared)) {
    fail<bounds_error>(where,
                       "%zu bytes of dynamic shared memory beside the kernel's own %zu: shared_memory_per_block is %zu",
                       config.shared_bytes.value, static_shared, max_shared);
  }
}

/// Locates and announces a kernel's memory. `arguments` has an entry for each of the kernel's, with null data for
/// those that name none; they are reordered. The stream's device is current.
[[gnu::noinline]] inline void announce_launch(std::span<access> arguments, const stream_info& s, call_site where) {
  // An address takes a call of the runtime to look up, and with one device it cannot be another device's.
  const bool several_devices = the_runtime().device_count.load(std::memory_order_relaxed) != 1;
  std::size_t kept = 0;
  bool untracked = watcher() == nullptr;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    access& a = arguments[i];
    if (a.memory.data == nullptr) continue;
    if (!locate_by_tag(a, "launch", where) && several_devices && require_devices(where) > 1)
      locate_by_address(a, where);
    if (a.kind == memory_kind::device && a.device != s.device && !peers().reaches(s.device, a.device, where)) {
      fail<usage_error>(where,
                        "argument %zu of the kernel is memory of device %d, and the stream is on device %d; copy it "
                        "over, or call enable_peer_access",
                        i + 1, a.device, s.device);
    }
    untracked = untracked && a.record != nullptr && needs_no_tracking(a, s);
    if (kept++ != i) arguments[kept - 1] = a;
  }
  if (kept != 0 && !untracked) announce({"launch", arguments.first(kept), s, where});
}

}  // namespace hipbuf::detail
