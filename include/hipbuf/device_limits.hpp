/// @file
/// What a device allows a kernel.
#pragma once

#include <array>
#include <cstddef>
#include <hipbuf/detail/base/config.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// What a device allows a kernel.
struct device_limits {
  std::size_t warp_size = 0;                ///< Threads that run in step: 64 on gfx9, else 32.
  std::size_t multiprocessors = 0;          ///< Compute units.
  std::size_t max_threads_per_block = 0;    ///< The most threads in a block.
  std::size_t shared_memory_per_block = 0;  ///< In bytes.
  std::array<std::size_t, 3> max_block{};   ///< The most threads along each axis of a block.
  std::array<std::size_t, 3> max_grid{};    ///< The most blocks along each axis of a grid.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
