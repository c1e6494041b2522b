// Small allocations of the library's own, which no report counts.
#pragma once

#include <hipbuf/detail/copy/linear_fill.hpp>
#include <hipbuf/detail/memory/hip_source.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Its last owner frees it, which waits for the device.
inline handle allocate_own(memory_kind kind, std::size_t bytes, int device, call_site where) {
  allocation* const record = plain_source(kind).allocate(bytes, {.where = where, .device = device});
  return {record->base, [record](void*) noexcept { free_allocation(*record); }};
}

/// Copies to or from memory of the current device, which is `device`, whatever the program has queued or is capturing.
inline void copy_now(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind, int device, call_site where) {
  static auto* const streams = start_service<helper_streams>(helper_streams::urgent);
  const stream_info s = streams->on(device, where);
  const relaxed_capture relaxed(where);
  try {
    queue_copy(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes, kind, s, where);
    wait_for_stream(s, where);
  } catch (...) {
    wait_ignoring_errors(s);
    throw;
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
