/// @file
/// A pool's figures.
#pragma once

#include <cstddef>
#include <hipbuf/detail/base/config.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// A pool's figures. Sizes are in bytes.
struct pool_stats {
  std::size_t used = 0;       ///< Held by live buffers, each rounded up to 256.
  std::size_t reserved = 0;   ///< Held from the runtime, used or idle.
  std::size_t peak = 0;       ///< The most that was reserved at once.
  std::size_t hits = 0;       ///< Allocations served from memory that was reserved already.
  std::size_t misses = 0;     ///< Allocations for which the pool grew.
  std::size_t peak_used = 0;  ///< The most that was used at once.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
