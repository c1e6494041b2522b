// How many blocks fit on a multiprocessor. Kernels use no registers here, so threads and dynamic shared memory decide.
#pragma once

#include "launch.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

inline int resident_blocks(int block_threads, std::size_t shared_bytes) {
  require(block_threads > 0, hipErrorInvalidValue, "a block has at least one thread");
  if (block_threads > max_block_threads) return 0;
  const int by_threads = 2 * max_block_threads / warpSize / ((block_threads + warpSize - 1) / warpSize);
  return shared_bytes == 0 ? by_threads : std::min(by_threads, static_cast<int>(max_shared_bytes / shared_bytes));
}

namespace hip {

template <class Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel* kernel, int block_threads,
                                                        std::size_t shared_bytes) {
  return api(__func__, plain, [&](session&) {
    require(kernel != nullptr, hipErrorInvalidDeviceFunction);
    out(blocks) = resident_blocks(block_threads, shared_bytes);
  });
}

template <class Kernel>
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* block, Kernel* kernel, std::size_t shared_bytes = 0,
                                             int block_limit = 0) {
  return api(__func__, plain, [&](session&) {
    require(kernel != nullptr, hipErrorInvalidDeviceFunction);
    require(shared_bytes <= max_shared_bytes && block_limit >= 0);
    out(block) = block_limit != 0 && block_limit < max_block_threads ? block_limit : max_block_threads;
    out(grid) = multiprocessors * resident_blocks(*block, shared_bytes);
  });
}

inline hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t handle,
                                                                     int block_threads, std::size_t shared_bytes) {
  return api(__func__, plain, [&](session& s) {
    (void)s.m.functions.at(handle);
    out(blocks) = resident_blocks(block_threads, shared_bytes);
  });
}

/// The whole grid must fit on the device at once, though here its blocks still run one after another.
template <class... Parameters>
hipError_t hipLaunchCooperativeKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                                      unsigned shared_bytes, hipStream_t on) {
  const hipError_t status = api(__func__, plain, [&](session&) {
    require_within_limits({grid, block, shared_bytes});
    const int fit = multiprocessors * resident_blocks(static_cast<int>(block.x * block.y * block.z), shared_bytes);
    require(std::uint64_t{grid.x} * grid.y * grid.z <= static_cast<unsigned>(fit), hipErrorCooperativeLaunchTooLarge);
  });
  return status != hipSuccess ? status : hipLaunchKernel(kernel, grid, block, arguments, shared_bytes, on);
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
