/// @file
/// Launching ordinary `__global__` functions.
#pragma once

#include <hipbuf/detail/launch/api.hpp>
#include <hipbuf/detail/launch/kernel_argument.hpp>
#include <hipbuf/launch_config.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/view.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

namespace detail {

template <class... Parameters>
void launch_converted(void (*kernel)(Parameters...), const launch_config& config, const located_stream& s,
                      kernel_argument<Parameters>&&... arguments) {
  require_open(s.info, s.where);
  if (is_empty(config)) return;
  const device_limits& limits = limits_of(s.info.device, s.where);
  check_geometry(config, limits, s.where);
  const device_scope scope(s.info.device, s.where);
  const auto* const address = reinterpret_cast<const void*>(kernel);
  // AMD does not check that static and dynamic shared memory fit together.
  if (config.shared_bytes > (on_nvidia ? limits.shared_memory_per_block : 0))
    check_function_limits(address, config, limits, s.where);

  (arguments.track_embedded(s.info, s.where), ...);
  {
    access accesses[] = {arguments.use..., {}};
    visit visits[sizeof...(Parameters) + 1];
    track_launch({accesses, sizeof...(Parameters)}, visits, s.info, s.where);
  }
  void* values[] = {&arguments.value..., nullptr};
  const hipError_t status =
      launch_kernel(kernel, as_dim3(config.grid), as_dim3(config.block), values, config.shared_bytes, s.info.native);
  if (status == hipSuccess) return;
  (void)hipGetLastError();
  check_function_limits(address, config, limits, s.where);
  throw_hip_error(status, "hipLaunchKernel", s.where);
}

template <class... Parameters, std::size_t... Index, class... Arguments>
void launch_indexed(void (*kernel)(Parameters...), const launch_config& config, const located_stream& s,
                    std::index_sequence<Index...> /*positions*/, Arguments&&... arguments) {
  launch_converted(kernel, config, s,
                   kernel_argument<Parameters>(std::forward<Arguments>(arguments), Index + 1, s.where)...);
}

}  // namespace detail

/// Queues a kernel on a stream, whichever device is current. An empty grid launches nothing.
///
/// Each argument is checked against its parameter at compile time. An owner, pinned ones too, a span or a view may go
/// to a span, a view or a pointer; the kernel is taken to read it if the parameter's elements are const, and else to
/// write it. A raw pointer into a buffer counts as that buffer. So do pointers, spans and views inside a struct, class,
/// array or lambda. A stale span or view there makes the kernel fault if it is used, and that error names this call.
/// Inside such an object, memory of a plug-in with a state of its own is not found; call `used_on` for it.
/// @throws bounds_error if the configuration is past a limit, which it names, or an integer does not fit.
/// @throws usage_error if memory is another device's and peer access is off, or the stream is empty, or pooled
/// memory would be captured.
/// @throws hazard_error if a view's owner is gone.
/// @throws hip_error if the runtime fails.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const launch_config& config, const detail::located_stream& s,
            Arguments&&... arguments) {
  static_assert(sizeof...(Parameters) == sizeof...(Arguments),
                "hipbuf: the kernel takes a different number of arguments");
  if constexpr (sizeof...(Parameters) == sizeof...(Arguments)) {
    detail::launch_indexed(kernel, config, s, std::index_sequence_for<Parameters...>{},
                           std::forward<Arguments>(arguments)...);
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
