// Refuses a launch configuration that is past a limit of the device or of the kernel.
#pragma once

#include <algorithm>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/device_limits.hpp>
#include <hipbuf/launch_config.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline std::size_t threads_in(const dimensions& block) noexcept { return block.x * block.y * block.z; }

/// Refuses a grid or block past a limit of the device.
inline void check_geometry(const launch_config& config, const device_limits& limits, call_site where) {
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
  if (config.shared_bytes > max_shared - std::min(static_shared, max_shared)) {
    fail<bounds_error>(where,
                       "%zu bytes of dynamic shared memory beside the kernel's own %zu: shared_memory_per_block is %zu",
                       config.shared_bytes.value, static_shared, max_shared);
  }
}

/// Asking about a kernel costs as much as launching it, so this runs only when a limit of its own may be the trouble.
[[gnu::cold]] inline void check_function_limits(const void* kernel, const launch_config& config,
                                                const device_limits& limits, call_site where) {
  hipFuncAttributes attributes{};
  if (hipFuncGetAttributes(&attributes, kernel) != hipSuccess) {
    (void)hipGetLastError();
    return check_kernel_limits(config, limits.max_threads_per_block, 0, limits.shared_memory_per_block, where);
  }
  // NVIDIA lets a kernel opt in to more than the device's usual limit.
  const std::size_t opted =
      on_nvidia ? attributes.sharedSizeBytes + magnitude(attributes.maxDynamicSharedSizeBytes) : 0;
  check_kernel_limits(config, magnitude(attributes.maxThreadsPerBlock), attributes.sharedSizeBytes,
                      std::max(limits.shared_memory_per_block, opted), where);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
