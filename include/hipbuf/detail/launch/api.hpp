// What every launch goes through, wherever its kernel was compiled.
#pragma once

#include <hipbuf/detail/memory/api.hpp>
#include <hipbuf/launch_config.hpp>
#include <hipbuf/stream_ref.hpp>
#include <span>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A stream parameter that notes its call site, which a variadic function cannot take last.
struct located_stream {
  located_stream(const stream_ref& s, call_site site = call_site::here()) noexcept : info(info_of(s)), where(site) {}
  stream_info info;
  call_site where;
};

inline dim3 as_dim3(const dimensions& d) noexcept {
  return {static_cast<unsigned>(d.x), static_cast<unsigned>(d.y), static_cast<unsigned>(d.z)};
}

inline bool is_empty(const launch_config& config) noexcept {
  return config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0;
}

// checks.hpp
HIPBUF_DETAIL_ENTRY void check_geometry(const launch_config& config, const device_limits& limits, call_site where);
HIPBUF_DETAIL_ENTRY void check_function_limits(const void* kernel, const launch_config& config,
                                               const device_limits& limits, call_site where);

// tracking.hpp
HIPBUF_DETAIL_ENTRY void track_launch(std::span<access> arguments, visit* visits, const stream_info& s,
                                      call_site where);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/launch/checks.hpp>
#include <hipbuf/detail/launch/tracking.hpp>
#endif
