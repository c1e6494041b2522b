/// @file
/// How to make a pool.
#pragma once

#include <cstddef>
#include <hipbuf/resource.hpp>
#include <limits>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Where a pool of device memory gets its chunks.
enum class pool_backing : unsigned char {
  malloc,        ///< `hipMalloc`, whose pointers MPI takes.
  malloc_async,  ///< `hipMallocAsync`'s allocator, in a HIP pool of its own. AMD labels it beta.
  /// One range of addresses, whose pages are mapped and given back as needed. It is not reliable on every ROCm.
  virtual_memory,
};

/// How to make a pool. Sizes are in bytes.
struct pool_options {
  /// The most that it may reserve, which virtual memory rounds up to whole pages.
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  /// The most that it keeps idle, as far as whole chunks can be given back. That is done when a block of 1 MiB or more,
  /// or a stream's last one, is freed, and that free waits for the device.
  std::size_t max_idle = std::numeric_limits<std::size_t>::max();
  /// Reserved at once, as one chunk.
  std::size_t reserve = 0;
  /// For device memory only.
  pool_backing backing = pool_backing::malloc;
  /// If it is set, the pool takes its chunks from there and not from HIP.
  resource upstream{};  // NOLINT(readability-redundant-member-init): lets callers omit it without a warning
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
