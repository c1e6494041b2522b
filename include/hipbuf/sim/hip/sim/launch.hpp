// Launching kernels that were compiled with the program.
#pragma once

#include <type_traits>
#include <utility>

#include "grid.hpp"
#include "scheduler.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

inline void require_within_limits(const launch_shape& shape) {
  const auto axis_fits = [](std::uint64_t blocks, std::uint64_t threads, std::uint64_t max_blocks) {
    return blocks != 0 && threads != 0 && blocks <= max_blocks && threads <= max_block_threads &&
           blocks * threads <= UINT32_MAX;
  };
  const auto& [grid, block, shared_bytes] = shape;
  require(axis_fits(grid.x, block.x, max_grid_x) && axis_fits(grid.y, block.y, max_grid_yz) &&
              axis_fits(grid.z, block.z, max_grid_yz) && block.x * block.y * block.z <= max_block_threads,
          hipErrorInvalidConfiguration);
  require(shared_bytes <= max_shared_bytes, hipErrorInvalidValue, "a block has at most 64 KiB of shared memory");
}

/// Queues `run_grid`, which runs all the threads of `shape`.
template <class Function>
void launch(session& s, const launch_shape& shape, hipStream_t on, Function run_grid) {
  require_within_limits(shape);
  const auto q = resolve(s, on);
  require(q->device == this_thread.device, hipErrorInvalidHandle, "the stream is not on the current device");
  enqueue(s, q, make_work(work::kind::kernel, std::move(run_grid)));
}

/// Launches `closure`, which holds the kernel and a copy of its arguments.
template <class Closure>
hipError_t launch_closure(bool has_kernel, const launch_shape& shape, hipStream_t on, const Closure& closure) {
  return api("hipLaunchKernel", plain, [&](session& s) {
    require(has_kernel && !s.m.tests.runtime.kernels_unregistered, hipErrorInvalidDeviceFunction);
    launch(s, shape, on, [shape, closure](hipError_t) {
      const auto body = [](const void* c, const kernel_thread*) { (*static_cast<const Closure*>(c))(); };
      grid_runner(shape, body, &closure).run();
    });
  });
}

template <class... Parameters>
hipError_t launch_with(void (*kernel)(Parameters...), const launch_shape& shape, hipStream_t on,
                       const std::type_identity_t<Parameters>&... arguments) {
  return launch_closure(kernel != nullptr, shape, on, [kernel, arguments...] { kernel(arguments...); });
}

template <class... Parameters, std::size_t... I>
hipError_t launch_unpacked(void (*kernel)(Parameters...), const launch_shape& shape, hipStream_t on,
                           [[maybe_unused]] void** arguments, std::index_sequence<I...>) {
  return launch_with(kernel, shape, on, *static_cast<const Parameters*>(arguments[I])...);
}

namespace hip {

/// With no compiler's record of the kernel, this learns its parameters from its type.
template <class... Parameters>
hipError_t hipLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes = 0, hipStream_t on = nullptr) {
  return launch_unpacked(kernel, {grid, block, shared_bytes}, on, arguments, std::index_sequence_for<Parameters...>{});
}

template <class... Parameters>
void hipLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes, hipStream_t on,
                        const std::type_identity_t<Parameters>&... arguments) {
  (void)launch_with(kernel, {grid, block, shared_bytes}, on, arguments...);
}

inline hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel) {
  return api(__func__, plain, [&](session& s) {
    require(kernel != nullptr && !s.m.tests.runtime.kernels_unregistered, hipErrorInvalidDeviceFunction);
    out(attributes) = {0, 0, s.m.tests.runtime.static_shared_bytes, max_shared_bytes, max_block_threads, 0};
  });
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
