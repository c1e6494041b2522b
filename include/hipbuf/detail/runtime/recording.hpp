// The state of an event.
#pragma once

#include <hipbuf/detail/runtime/api.hpp>
#include <hipbuf/detail/runtime/captured_point.hpp>
#include <hipbuf/detail/runtime/plug_ins.hpp>
#include <hipbuf/detail/runtime/stream_points.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A native event, and the stream that it was last recorded on.
struct recording {
  stream_info source;
  handle stream;  ///< Keeps `source` alive: see events_read_their_stream.
  handle event;
  handle mark;                     ///< What the observer knew to come before it.
  unsigned long long capture = 0;  ///< The one that it was recorded in, if any.
  handle captured_point;           ///< Its place in that capture.
  stream_point place;              ///< Its place in `source`, outside any capture.
  int device = -1;
  bool borrowed = false;
  bool recorded = false;
  bool exposed = false;  ///< The program has had its raw handle, and may have recorded that anywhere.

  /// What comes before the event. One that raw HIP may have recorded could come after anything.
  [[nodiscard]] handle mark_for(stream_observer& w) const {
    return borrowed || !recorded ? w.mark_device(device) : mark;
  }

  /// Records on `s`, with a new native event if there is none on that device. A failure changes nothing.
  void record(const stream_info& s, call_site where, bool timed = false) {
    require_open(s, where);
    if (borrowed && device != s.device) {
      fail<usage_error>(where, "a borrowed event of device %d cannot be recorded on a stream of device %d", device,
                        s.device);
    }
    const device_scope scope(s.device, where);
    const unsigned long long into = capture_of(s, "record", where);
    stay_loaded_for(s);
    handle target = event && device == s.device ? event : make_event(s.device, where, timed);
    handle point = into != 0 ? captured_point_of(s, where) : handle();
    const stream_point next = into == 0 ? new_point(s) : stream_point{};
    check_call(hipEventRecord(as_event(target), s.native), "hipEventRecord", where);
    event = std::move(target);
    device = s.device;
    source = s;
    place = next;
    capture = into;
    captured_point = std::move(point);
    recorded = true;
    if (stream_observer* const w = active_stream_observer()) mark = w->mark(s, into != 0);
    if (s.foreign() || !keep_alive(s, stream)) stream.reset();
  }

  /// Refuses a wait that the runtime would, or that would spoil a capture.
  void require_visible(call_site where) const {
    if (capture != 0 || !recorded || !events_are_unreadable(source, where)) return;
    fail<usage_error>(where, "on AMD an event cannot be waited for or polled while its stream is being captured");
  }

  /// Waits for the event or, without `wait`, asks whether it is complete.
  bool reach(bool wait, call_site where) const {  // NOLINT(modernize-use-nodiscard): a wait has no answer
    if (!event) return true;
    if (capture != 0) fail<usage_error>(where, "the host cannot wait for or poll an event that was captured");
    require_visible(where);
    const device_scope scope(device, where);
    if (const relaxed_capture relaxed(where); wait) {
      wait_for_event(as_event(event), where);
    } else if (!check_query(hipEventQuery(as_event(event)), "hipEventQuery", where)) {
      return false;
    }
    if (stream_observer* const w = active_stream_observer()) w->host_waited(mark_for(*w), where);
    destroy_finished_tasks();
    if (recorded) raise_faults(source, where);
    return true;
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
