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

/// Takes the name of a kernel if that alone tells which function it is.
struct only_kernel {
  template <class... Parameters>
  auto operator()(void (*kernel)(Parameters...)) const noexcept {
    return kernel;
  }
};

/// Takes the overload, or the instance of a template, that has just these parameters.
template <class... Parameters>
struct kernel_taking {
  auto operator()(void (*kernel)(Parameters...)) const noexcept { return kernel; }
};

/// A launch that lacks only its arguments, of which it makes what a call of the kernel would. `Name` hands the
/// kernel's name to one of the two types above, and `Call` calls it.
template <class Name, class Call, class Kernel = void>
struct pending_launch {
  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    if constexpr (std::is_invocable_v<Name, kernel_taking<Arguments...>>) {
      (void)launch_with(name(kernel_taking<Arguments...>()), shape, on, arguments...);
    } else {
      (void)launch_closure(true, shape, on, [kernel = call, arguments...] { kernel(arguments...); });
    }
  }

  Name name;
  Call call;
  launch_shape shape;
  hipStream_t on;
};

/// Where the parameters are known, arguments are converted at the launch, and may be `0` or `{}`.
template <class Name, class Call, class... Parameters>
struct pending_launch<Name, Call, void (*)(Parameters...)> {
  void operator()(const Parameters&... arguments) const {
    (void)launch_with(general.name(only_kernel()), general.shape, general.on, arguments...);
  }

  /// For default arguments, and for a template whose other parameters have defaults.
  template <class... Arguments>
    requires(sizeof...(Arguments) != sizeof...(Parameters) || std::is_invocable_v<Name, kernel_taking<Arguments...>>)
  void operator()(Arguments... arguments) const {
    general(arguments...);
  }

  pending_launch<Name, Call> general;
};

/// What hipLaunchKernelGGL, and cmake/sim-translate.cmake for `<<<...>>>`, turn a launch into.
template <class Name, class Call>
auto configure_launch(Name name, Call call, dim3 grid, dim3 block, std::size_t shared_bytes = 0,
                      hipStream_t on = nullptr) {
  const pending_launch<Name, Call> general{name, call, {grid, block, shared_bytes}, on};
  if constexpr (std::is_invocable_v<Name, only_kernel>) {
    return pending_launch<Name, Call, std::invoke_result_t<Name, only_kernel>>{general};
  } else {
    return general;
  }
}

namespace hip {

/// With no compiler's record of the kernel, this learns its parameters from its type.
template <class... Parameters>
hipError_t hipLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes = 0, hipStream_t on = nullptr) {
  return launch_unpacked(kernel, {grid, block, shared_bytes}, on, arguments, std::index_sequence_for<Parameters...>{});
}

inline hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel) {
  return api(__func__, plain, [&](session& s) {
    require(kernel != nullptr && !s.m.tests.runtime.kernels_unregistered, hipErrorInvalidDeviceFunction);
    out(attributes) = {0, 0, s.m.tests.runtime.static_shared_bytes, max_shared_bytes, max_block_threads, 0};
  });
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail

// NOLINTBEGIN(bugprone-macro-parentheses): a kernel may be the name of a template
#define hipLaunchKernelGGL(kernel, ...) HIPBUF_SIM_LAUNCH((kernel), __VA_ARGS__)
#define HIPBUF_SIM_LAUNCH(kernel, grid, block, shared_bytes, stream, ...)                               \
  ::hipbuf::sim::detail::configure_launch(                                                              \
      [&](auto hipbuf_ask) -> decltype(hipbuf_ask(kernel)) { return hipbuf_ask(kernel); },              \
      [&](const auto&... hipbuf_arguments) { kernel(hipbuf_arguments...); }, grid, block, shared_bytes, \
      stream)(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
