/// @file
/// Checked mode, which `HIPBUF_CHECK=1` turns on: what a program can ask it, and tell it about raw HIP.
/// With it off, nothing here calls HIP or refuses anything.
///
/// Its time and memory are bounded. It keeps the last 512 unfinished accesses to a buffer and the last 4,096 freed
/// buffers, gives an overlap 10,000 steps of search, and samples an upload of more than 64 KiB in 64 places. All that a
/// kernel or a strided copy is given to write counts as written, as may the padding of a pitched_buffer. All host
/// threads count as one, a wait for a foreign stream as a wait for everything, and a plain buffer's free as a wait for
/// its device. A race between a graph's branches is found during `capture`, and one with other work at each launch.
///
/// Each buffer takes 512 bytes more, and is written once more when it is freed. A copy from memory that the library
/// never saw written waits for its stream, to see whether raw HIP wrote it. Making a buffer waits for a stream of the
/// highest priority. On AMD, a program with four or more such streams of its own should raise `GPU_MAX_HW_QUEUES`.
#pragma once

#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/view.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Whether checked mode is on.
/// @throws usage_error if `HIPBUF_CHECK` is malformed.
[[nodiscard]] inline bool checked(call_site where = call_site::here()) {
  return detail::start_observer(where) != nullptr;
}

/// Tells checked mode that raw HIP work, about to be queued on `s`, reads an owner, span, view or host range.
/// It orders nothing: a pooled buffer on another stream needs `used_on` first.
/// @throws hazard_error if that races with earlier work, or the view is stale.
/// @throws usage_error if `s` is empty or destroyed.
template <detail::operand Memory>
void declare_read(Memory&& memory, const stream_ref& s, call_site where = call_site::here()) {
  if (const auto v = detail::view_of(memory); !v.empty()) {
    detail::declare_access(detail::section_of(v), false, info_of(s), where);
  }
}

/// The same for work that writes it.
template <detail::operand Memory>
void declare_write(Memory&& memory, const stream_ref& s, call_site where = call_site::here()) {
  static_assert(!std::is_const_v<typename detail::view_type_of<Memory>::element_type>, "hipbuf: the memory is const");
  if (const auto v = detail::view_of(memory); !v.empty()) {
    detail::declare_access(detail::section_of(v), true, info_of(s), where);
  }
}

/// Tells checked mode that raw HIP, or another library, has just had the host wait for `s`.
/// @throws hazard_error if the host changed pinned memory under an upload that this completes.
/// @throws usage_error if `s` is empty or destroyed.
inline void declare_wait(const stream_ref& s, call_site where = call_site::here()) {
  if (!checked(where)) return;
  detail::require_open(info_of(s), where);
  detail::note_drained(info_of(s), where);
}

/// The same for a wait for a whole device.
inline void declare_wait(device d, call_site where = call_site::here()) {
  if (detail::observer* const w = detail::start_observer(where)) w->host_waited(w->mark_device(d.id()), where);
}

/// The same for a wait for an event.
inline void declare_wait(const event& e, call_site where = call_site::here()) {
  if (checked(where)) e.synchronize(where);
}

/// Tells checked mode that raw HIP has just made `waiter` wait for all that is queued on `s`.
/// @throws usage_error if either is empty or destroyed.
inline void declare_wait(const stream_ref& waiter, const stream_ref& s, call_site where = call_site::here()) {
  if (!checked(where)) return;
  detail::require_open(info_of(waiter), where);
  detail::require_open(info_of(s), where);
  const detail::device_scope scope(info_of(s).device, where);
  detail::note_wait(info_of(waiter), info_of(s), detail::capture_of(info_of(s), "declare_wait", where) != 0);
}

/// The same for a wait of `waiter` for an event.
inline void declare_wait(const stream_ref& waiter, const event& e, call_site where = call_site::here()) {
  if (checked(where)) waiter.wait(e, where);
}

/// In checked mode, waits for the devices that have buffers and looks at every guard zone. That wait does not count
/// as ordering any work, so it hides no race.
/// @throws hazard_error for the first live buffer that was overrun or underrun. Freed ones go to the error handler.
/// @throws hip_error if the runtime fails.
inline void check_guards(call_site where = call_site::here()) { detail::check_guard_zones(where); }

}  // namespace hipbuf::inline HIPBUF_RELEASE
