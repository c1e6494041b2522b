// Checks a run-time kernel's arguments against its parameters, and queues it.
#pragma once

#include <hipbuf/detail/launch/api.hpp>
#include <hipbuf/detail/launch/checks.hpp>
#include <hipbuf/detail/rtc/arguments.hpp>
#include <hipbuf/detail/rtc/unit.hpp>
#include <memory>
#include <span>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

inline bool may_embed_memory(const argument& a, const access& use) noexcept {
  return (a.given.what == kind::object || a.given.what == kind::untyped) && a.given.size >= sizeof(void*) &&
         !use.bare_pointer;
}

inline void launch_described(unit& code, std::size_t index, const launch_config& config, const located_stream& s,
                             std::span<const argument> arguments) {
  const call_site where = s.where;
  const char* const name = code.kernel_name(index).c_str();
  require_open(s.info, where);
  if (is_empty(config)) return;
  const device_limits& limits = limits_of(s.info.device, where);
  check_geometry(config, limits, where);
  const loaded_kernel& loaded = code.on(s.info.device, index, where);
  check_kernel_limits(config, loaded.max_threads, loaded.static_shared_bytes, limits.shared_memory_per_block, where);
  const std::optional<signature>& parameters = loaded.parameters;
  if (parameters && parameters->size() != arguments.size()) {
    fail<usage_error>(where, "kernel %s takes %zu arguments, and was given %zu", name, parameters->size(),
                      arguments.size());
  }

  // The lists are on the stack, unless they are very long.
  constexpr std::size_t bytes_each = sizeof(access) + sizeof(void*) + sizeof(visit);
  const std::size_t n = arguments.size();
  alignas(access) std::byte room[32 * bytes_each];
  const std::unique_ptr<std::byte[]> more(n * bytes_each > sizeof room ? new std::byte[n * bytes_each] : nullptr);
  auto* const accesses = reinterpret_cast<access*>(more ? more.get() : room);
  auto* const values = reinterpret_cast<void**>(accesses + n);
  std::size_t object_bytes = 0;
  for (std::size_t i = 0; i != n; ++i) {
    const type* const wanted = parameters ? &(*parameters)[i] : nullptr;
    values[i] = const_cast<void*>(address_for(arguments[i], wanted));
    if (values[i] == nullptr) refuse_argument(arguments[i], wanted, i, name, where);
    new (accesses + i) access(access_for(arguments[i], wanted));
    if (may_embed_memory(arguments[i], accesses[i])) object_bytes += arguments[i].given.size;
  }

  const device_scope scope(s.info.device, where);
  std::vector<std::byte> objects(object_bytes);  // copies, since tracking may change them
  for (std::size_t i = 0, used = 0; used != object_bytes; ++i) {
    if (!may_embed_memory(arguments[i], accesses[i])) continue;
    const std::size_t size = arguments[i].given.size;
    values[i] = std::memcpy(&objects[std::exchange(used, used + size)], values[i], size);
    track_embedded_memory(values[i], size, s.info, work_kind::kernel, where);
  }
  {
    auto* const first = reinterpret_cast<visit*>(values + n);
    std::uninitialized_default_construct_n(first, n);
    const auto end_all = [n](visit* all) { std::destroy_n(all, n); };
    const std::unique_ptr<visit, decltype(end_all)> visits(first, end_all);
    track_launch({accesses, n}, first, s.info, where);
  }
  if (recorder* const graph = recorder_of(s.info, where)) graph->keep(code.share_module(s.info.device));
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

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
