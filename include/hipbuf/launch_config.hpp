/// @file
/// The shape of a launch.
#pragma once

#include <algorithm>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/dimensions.hpp>
#include <hipbuf/error.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// How many threads a kernel gets, and how much dynamic shared memory.
struct launch_config {
  dimensions grid = 1;             ///< In blocks. With an extent of 0, nothing is launched.
  dimensions block = 1;            ///< In threads.
  detail::count shared_bytes = 0;  ///< For each block.
};

namespace detail {

inline std::size_t blocks_for(count n, count block) {
  if (block == 0) fail<bounds_error>(n.where, "a block cannot have 0 threads");
  return divide_up(n, block);
}

}  // namespace detail

/// At least `n` threads along x, in blocks of `block`. The kernel must ignore those from `n` on.
/// @throws bounds_error if no grid has that many; use `cover_capped` and grid_stride then.
[[nodiscard]] inline launch_config cover(detail::count n, detail::count block = 256) {
  const std::size_t blocks = detail::blocks_for(n, block);
  const std::size_t most = std::min<std::size_t>(INT32_MAX, detail::max_threads_per_axis / block);
  if (blocks > most) {
    detail::fail<bounds_error>(n.where,
                               "no grid covers %zu threads: the limit is %zu blocks of %zu; use cover_capped and "
                               "grid_stride",
                               n.value, most, block.value);
  }
  return {blocks, block.value};
}

/// Like `cover`, but never more than 65,536 blocks: for kernels that loop with `grid_stride(n)`, of any `n`.
/// @throws bounds_error if `n` is negative or `block` is not positive.
[[nodiscard]] inline launch_config cover_capped(detail::count n, detail::count block = 256) {
  return {std::min<std::size_t>(detail::blocks_for(n, block), 65536), block.value};
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
