// Waiting for streams and devices, on the host or from another stream.
#pragma once

#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/captured_point.hpp>
#include <hipbuf/detail/runtime/host_task.hpp>
#include <hipbuf/detail/runtime/plug_ins.hpp>
#include <hipbuf/detail/runtime/stream_points.hpp>
#include <hipbuf/detail/runtime/stream_table.hpp>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Follows a wait or a poll that found the stream complete.
inline void note_drained(const stream_info& s, call_site where) {
  if (stream_observer* const w = active_stream_observer()) w->host_waited(w->mark(s, false), where);
  destroy_finished_tasks();
}

/// Waits for a stream of the current device that is not being captured.
inline void synchronize_here(const stream_info& s, call_site where) {
  const stream_point end = new_point(s);
  wait_for_stream(s, where);
  if (!s.foreign()) s.state->completed_point = end.number;
  note_drained(s, where);
}

/// Waits for a stream that another thread may be closing.
/// @throws usage_error if it is being captured.
inline void synchronize_stream(const stream_info& s, call_site where) {
  handle keep;
  if (!keep_alive(s, keep)) return;
  const device_scope scope(s.device, where);
  require_uncaptured(s, "a call that waits", where);
  synchronize_here(s, where);
}

/// The program's own wait. A resource's `deallocate` is noexcept, and waiting there is the usual thing to do.
inline void synchronize_for_program(const stream_info& s, call_site where) {
  try {
    require_open(s, where);
    synchronize_stream(s, where);
  } catch (...) {
    if (inside_resource != resource_call::deallocate) throw;
    report_current_exception();
    wait_ignoring_errors(s);
  }
  raise_faults(s, where);
}

/// Whether a stream of any device, which may have closed, is being captured.
inline bool is_captured(const stream_info& s, call_site where) {
  handle keep;
  if (!keep_alive(s, keep)) return false;
  const device_scope scope(s.device, where);
  return is_capturing(s, where);
}

/// Whether an event that was recorded on `s`, which is held alive, must be left alone for now.
inline bool events_are_unreadable(const stream_info& s, call_site where) {
  return events_read_their_stream && s.native != nullptr && !s.closed() && is_captured(s, where);
}

inline void note_device_drained(int device, call_site where) {
  if (stream_observer* const w = active_stream_observer()) w->host_waited(w->mark_device(device), where);
  destroy_finished_tasks();
}

/// Waits for a device, whatever is being captured.
inline void synchronize_device(int device, call_site where) {
  const device_scope scope(device, where);
  wait_for_device(where);
  note_device_drained(device, where);
}

/// Whether hipDeviceSynchronize on the current device, which is `device`, could spoil a capture. It cannot know of a
/// non-blocking stream that the library has never been shown.
inline bool may_be_capturing(int device, call_site where) {
  if (process().knows_foreign_streams || is_capturing({.device = device}, where)) return true;
  return any_stream([&](const stream_info& s) {
    const bool seen_through_null = s.native == nullptr || (s.ordinary && s.device == device);
    return !seen_through_null && is_captured(s, where);
  });
}

/// Waits for a device by hipDeviceSynchronize, which unlike a free takes no memory, where that is known to be safe.
inline void synchronize_device_directly(int device, call_site where) {
  const device_scope scope(device, where);
  if (may_be_capturing(device, where)) return synchronize_device(device, where);
  check_call(hipDeviceSynchronize(), "hipDeviceSynchronize", where);
  note_device_drained(device, where);
}

/// Keeps a stream that another thread may be closing open enough for others to wait for it.
class awaited_stream {
 public:
  explicit awaited_stream(const stream_info& s) noexcept : stream_(s), open_(s.foreign()) {
    if (open_) return;
    const std::lock_guard lock(s.state->lock);
    if (s.closed()) return;
    open_ = true;
    keep_ = s.state->keep;
    marker_ = s.state->marker;
  }

  /// False if it has closed, and so has no work.
  explicit operator bool() const noexcept { return open_; }

  /// Makes later work on `waiter` come after what is now queued. Threads share a stream's marker without a lock: if
  /// another records it in between, the wait only covers more.
  void precede(const stream_info& waiter, call_site where) {
    if (!open_ || precede_in_capture(waiter, where)) return;
    const device_scope scope(stream_.device, where);
    if (!marker_) make_marker(where);
    check_call(hipEventRecord(as_event(marker_), stream_.native), "hipEventRecord", where);
    const device_scope there(waiter.device, where);
    check_call(hipStreamWaitEvent(waiter.native, as_event(marker_), 0), "hipStreamWaitEvent", where);
  }

 private:
  /// False, with nothing done, unless both are branches of one capture and the runtime needs that.
  [[nodiscard]] bool precede_in_capture(const stream_info& waiter, call_site where) const {
    if (!has_captured_points || waiter.native == nullptr || stream_.native == nullptr) return false;
    const device_scope there(waiter.device, where);
    const unsigned long long capture = capture_of(waiter, "wait", where);
    if (capture == 0 || capture_of(stream_, "wait", where) != capture) return false;
    const handle point = captured_point_of(stream_, where);
    if (point) follow_captured_point(waiter, point, where);
    return point != nullptr;
  }

  void make_marker(call_site where) {
    stay_loaded_for(stream_);
    marker_ = make_event(stream_.device, where, false);
    if (stream_.foreign() || stream_.native == nullptr) return;  // these never close, so nothing would destroy it
    const std::lock_guard lock(stream_.state->lock);
    if (!stream_.closed() && !stream_.state->marker) stream_.state->marker = marker_;
  }

  const stream_info& stream_;
  bool open_;
  handle keep_;
  handle marker_;
};

/// Makes later work on `waiter` come after what is now queued on `s`, without telling the observer.
inline void order_unobserved(const stream_info& waiter, const stream_info& s, call_site where) {
  if (waiter != s) awaited_stream(s).precede(waiter, where);
}

/// Tells the observer of such a wait, which may be part of a capture.
inline void note_wait(const stream_info& waiter, const stream_info& s, bool captured) {
  if (stream_observer* const w = active_stream_observer()) w->stream_waited(waiter, w->mark(s, captured));
}

/// Makes later work on `waiter` come after what is now queued on `s`. The host does not wait.
inline void order_after(const stream_info& waiter, const stream_info& s, call_site where) {
  const bool captured = active_stream_observer() != nullptr && s.native != nullptr && is_captured(s, where);
  order_unobserved(waiter, s, where);
  note_wait(waiter, s, captured);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
