/// @file
/// Launching the kernels of a program.
#pragma once

#include <array>
#include <hipbuf/detail/launching.hpp>
#include <hipbuf/rtc/argument_list.hpp>
#include <hipbuf/rtc/compiled_kernel.hpp>
#include <memory>

namespace hipbuf {

namespace detail::rtc {

[[gnu::noinline]] inline void launch_described(const compiled_kernel& kernel, const launch_config& config,
                                               const located_stream& s, std::span<const argument> arguments) {
  const call_site where = s.where;
  const char* const name = kernel.name(where).c_str();
  require_open(s.info, where);
  if (is_empty(config)) return;
  const device_limits& limits = limits_of(s.info.device, where);
  check_geometry(config, limits, where);
  const loaded_kernel& loaded = loaded_on(kernel, s.info.device, where);
  check_kernel_limits(config, loaded.max_threads, loaded.static_shared_bytes, limits.shared_memory_per_block, where);
  const std::optional<signature>& parameters = loaded.parameters;
  if (parameters && parameters->size() != arguments.size()) {
    fail<usage_error>(where, "kernel %s takes %zu arguments, and was given %zu", name, parameters->size(),
                      arguments.size());
  }

  // The lists are on the stack, unless they are very long.
  constexpr std::size_t bytes_each = sizeof(access) + sizeof(void*);
  const std::size_t n = arguments.size();
  alignas(access) std::byte room[32 * bytes_each];
  const std::unique_ptr<std::byte[]> more(n * bytes_each > sizeof room ? new std::byte[n * bytes_each] : nullptr);
  auto* const accesses = reinterpret_cast<access*>(more ? more.get() : room);
  auto* const values = reinterpret_cast<void**>(accesses + n);
  for (std::size_t i = 0; i != n; ++i) {
    const type* const wanted = parameters ? &(*parameters)[i] : nullptr;
    values[i] = const_cast<void*>(address_for(arguments[i], wanted));
    if (values[i] == nullptr) refuse_argument(arguments[i], wanted, i, name, where);
    new (accesses + i) access(access_for(arguments[i], wanted));
  }

  const device_scope scope(s.info.device, where);
  announce_launch({accesses, n}, s.info, where);
  const dim3 grid = as_dim3(config.grid);
  const dim3 block = as_dim3(config.block);
  const auto enqueue = [&] {
    return hipModuleLaunchKernel(loaded.native, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                 static_cast<unsigned>(config.shared_bytes.value), s.info.native, values, nullptr);
  };
  hipError_t status = enqueue();
  if (needs_driver_bound(status) && bind_driver(s.info.device) == hipSuccess) status = enqueue();
  check_call(status, "hipModuleLaunchKernel", where);
}

/// `Originals` are the types that the values were kept from.
template <class... Originals, class... Kept>
void launch_kept(const compiled_kernel& kernel, const launch_config& config, const located_stream& s,
                 const Kept&... kept) {
  launch_described(kernel, config, s, std::array<argument, sizeof...(Kept)>{describe<Originals>(kept)...});
}

}  // namespace detail::rtc

/// Queues a program's kernel on a stream, as `launch` does an ordinary one. The first launch on a device loads it.
///
/// Each argument is checked against the kernel's parameter. An owner, span or view may go to a span, a view or a
/// pointer, and an integer to any integer that it fits; nothing else is converted.
/// @throws usage_error if the arguments do not match in number, kind, size, element type or constness.
/// @throws compile_error if the source is rejected for this device's architecture.
/// @throws bounds_error, hazard_error and hip_error as for an ordinary kernel.
template <class... Arguments>
  requires(!(std::is_same_v<std::remove_cvref_t<Arguments>, argument_list> || ...))
void launch(const compiled_kernel& kernel, const launch_config& config, const detail::located_stream& s,
            Arguments&&... arguments) {
  detail::rtc::launch_kept<Arguments...>(kernel, config, s, detail::rtc::keep(std::forward<Arguments>(arguments))...);
}

/// The same with the arguments in a list, which may be changed as soon as this returns.
/// @throws usage_error also if an index was never set.
inline void launch(const compiled_kernel& kernel, const launch_config& config, const detail::located_stream& s,
                   const argument_list& arguments) {
  detail::rtc::launch_described(kernel, config, s, arguments_of(arguments));
}

}  // namespace hipbuf
