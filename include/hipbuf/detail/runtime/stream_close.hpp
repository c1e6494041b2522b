// Closing a stream, which waits for it.
#pragma once

#include <exception>
#include <hipbuf/detail/runtime/plug_ins.hpp>
#include <hipbuf/detail/runtime/stream_order.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Waits for a stream that is about to close. False if it is being captured, and must stay until that is over.
inline bool drain_for_closing(const stream_info& s) {
  s.state->closing = true;
  if (is_capturing(s, {})) {
    if (std::uncaught_exceptions() == 0 || s.state->in_own_capture) return false;
    wait_for_device({});  // an exception is abandoning the capture, which destroying the stream ends
    return true;
  }
  wait_for_stream(s, {});
  if (stream_observer* const w = active_stream_observer()) w->host_waited(w->mark(s, false), {});
  if (destroy_finished_tasks()) wait_for_stream(s, {});  // their destructors may have queued more
  return true;
}

/// Waits for the stream and retires its id. AMD's hipStreamDestroy waits and CUDA's does not; waiting on both means
/// that whatever remembers a closed stream knows its work to be complete. Events keep the native handle alive.
inline void close_stream(const stream_info& s) noexcept {
  if (s.state == nullptr || s.state->made_in->exiting) return;
  if (inside_callback(*s.state->made_in)) return or_report([&] { defer([s] { close_stream(s); }); });
  const device_scope scope(s.device);
  try {
    const bool first_try = !s.state->closing;
    if (!drain_for_closing(s)) {
      if (first_try) wait_for_device({});  // for what it was given before the capture
      stay_loaded_for(s);
      return defer([s] { close_stream(s); });
    }
  } catch (...) {
    report_current_exception();
    (void)hipDeviceSynchronize();  // the work may still be running, and its memory is about to be reused
  }
  if (faults_are_possible()) report_faults(s);
  for (stream_attachment* a = s.state->attachments.exchange(nullptr); a != nullptr;) {
    stream_attachment* const dying = std::exchange(a, a->next);
    dying->close(dying);
  }
  if (stream_observer* const w = active_stream_observer()) or_report([&] { w->closed(s); });
  handle last;
  handle marker;
  const std::lock_guard lock(s.state->lock);
  last.swap(s.state->keep);
  marker.swap(s.state->marker);
  s.state->id = 0;
}

/// Closes a stream, if there is one, at the end of a scope.
struct temporary_stream {
  explicit temporary_stream(const stream_info& s) noexcept : info(s) {}
  temporary_stream(const temporary_stream&) = delete;
  temporary_stream& operator=(const temporary_stream&) = delete;
  ~temporary_stream() {
    if (info.state != nullptr) close_stream(info);
  }

  stream_info info;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
