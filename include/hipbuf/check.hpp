/// @file
/// Checked mode, which `HIPBUF_CHECK=1` turns on: what a program can ask it, and tell it about raw HIP.
/// With it off, nothing here calls HIP or refuses anything.
#pragma once

#include <hipbuf/detail/check/checker.hpp>
#include <hipbuf/detail/sections.hpp>
#include <hipbuf/stream.hpp>
#include <string>

namespace hipbuf {

namespace detail {

inline checking::checker* the_checker(call_site where) { return static_cast<checking::checker*>(start_checker(where)); }

[[gnu::noinline]] inline void declare_access(const section& memory, bool writes, const stream_info& s,
                                             call_site where) {
  observer* const w = start_checker(where);
  if (w == nullptr) return;
  require_open(s, where);
  const char* const name = writes ? "raw write" : "raw read";
  access a{memory, writes};
  locate_by_tag(a, name, where);
  w->operate({name, {&a, 1}, s, where});
}

}  // namespace detail

/// Whether checked mode is on.
/// @throws usage_error if `HIPBUF_CHECK` is malformed.
[[nodiscard]] inline bool checked(call_site where = call_site::here()) { return detail::the_checker(where) != nullptr; }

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
  if (detail::observer* const w = detail::start_checker(where)) w->host_waited(w->mark_device(d.id()), where);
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
  detail::note_wait(info_of(waiter), info_of(s));
}

/// The same for a wait of `waiter` for an event.
inline void declare_wait(const stream_ref& waiter, const event& e, call_site where = call_site::here()) {
  if (checked(where)) waiter.wait(e, where);
}

/// In checked mode, waits for the devices that have buffers and looks at every guard zone. That wait does not count
/// as ordering any work, so it hides no race.
/// @throws hazard_error for the first live buffer that was overrun or underrun. Freed ones go to the error handler.
/// @throws hip_error if the runtime fails.
inline void check_guards(call_site where = call_site::here()) {
  if (auto* const checker = detail::the_checker(where)) checker->check_guards(where);
}

/// A table of live and peak bytes by the line that allocated them. Without checked mode, a line that says so.
[[nodiscard]] inline std::string allocation_table(call_site where = call_site::here()) {
  auto* const checker = detail::the_checker(where);
  if (checker == nullptr) return "allocations are tracked only with HIPBUF_CHECK=1\n";
  std::string table = detail::format("%12s %12s %6s %8s  %s\n", "live bytes", "peak bytes", "live", "made", "site");
  checker->each_site([&](const detail::checking::site& s) {
    table += detail::format("%12zu %12zu %6zu %8zu  %s:%u (%s)\n", s.live_bytes, s.peak_bytes, s.live, s.made,
                            s.file.c_str(), s.line, s.kind);
  });
  return table;
}

}  // namespace hipbuf
