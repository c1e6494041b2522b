/// @file
/// Events: points in a stream that the host or another stream can wait for.
#pragma once

#include <hipbuf/device.hpp>
#include <mutex>
#include <utility>

namespace hipbuf {

class stream_ref;

namespace detail {

/// A native event, and the stream that it was last recorded on.
struct recording {
  // AMD reads an event's stream when the event is queried, so the event keeps the stream alive.
  handle stream;
  handle event;
  handle mark;  ///< What checked mode knew to come before it.
  int device = -1;
  bool borrowed = false;
  bool recorded = false;

  /// What comes before the event. One that raw HIP may have recorded could come after anything.
  [[nodiscard]] handle mark_for(observer& w) const { return borrowed || !recorded ? w.mark_device(device) : mark; }

  /// Records on `s`, with a new native event if there is none on that device. A failure changes nothing.
  void record(const stream_info& s, call_site where, bool timed = false) {
    require_open(s, where);
    if (borrowed && device != s.device) {
      fail<usage_error>(where, "a borrowed event of device %d cannot be recorded on a stream of device %d", device,
                        s.device);
    }
    const device_scope scope(s.device, where);
    handle target = event && device == s.device ? event : make_event(s.device, where, timed);
    check_call(hipEventRecord(as_event(target), s.native), "hipEventRecord", where);
    event = std::move(target);
    device = s.device;
    recorded = true;
    if (observer* const w = watcher()) mark = w->mark(s);
    if (s.foreign() || !hold(s, stream)) stream.reset();
  }

  /// Waits for the event or, without `wait`, asks whether it is complete.
  bool reach(bool wait, call_site where) const {  // NOLINT(modernize-use-nodiscard): a wait has no answer
    if (!event) return true;
    const device_scope scope(device, where);
    if (wait) {
      check_call(hipEventSynchronize(as_event(event)), "hipEventSynchronize", where);
    } else if (!check_query(hipEventQuery(as_event(event)), "hipEventQuery", where)) {
      return false;
    }
    if (observer* const w = watcher()) w->host_waited(mark_for(*w), where);
    reap_host_tasks();
    return true;
  }
};

}  // namespace detail

/// A point in a stream. One that was never recorded counts as complete. It may outlive its stream, and threads may
/// share it. Every member that calls the runtime throws hip_error if that fails.
class event {
 public:
  /// An event that belongs to no device until it is recorded. It calls nothing.
  event() noexcept = default;

  /// An event on that device.
  explicit event(hipbuf::device d, call_site where = call_site::here()) {
    const detail::device_scope scope(d.id(), where);
    state_.event = detail::make_event(d.id(), where);
    state_.device = d.id();
  }

  /// Borrows a raw event of that device, which the caller keeps alive and destroys.
  /// @throws usage_error if it is null.
  event(hipEvent_t native, hipbuf::device d, call_site where = call_site::here()) {
    if (native == nullptr) detail::fail<usage_error>(where, "an event cannot borrow a null handle");
    state_.event = detail::handle(native);
    state_.device = d.id();
    state_.borrowed = true;
  }

  /// Leaves `other` as if never recorded.
  event(event&& other) noexcept : state_(std::exchange(other.state_, {})) {}
  /// Leaves `other` as if never recorded.
  event& operator=(event&& other) noexcept {
    state_ = std::exchange(other.state_, {});
    return *this;
  }
  ~event() = default;

  /// Moves the event to the current end of `s`, which may be on another device than before.
  /// @throws usage_error if `s` is empty or destroyed.
  void record(const stream_ref& s, call_site where = call_site::here());

  /// Waits until the work before the event is complete.
  void synchronize(call_site where = call_site::here()) const { snapshot().reach(true, where); }
  /// Whether the work before the event is complete.
  [[nodiscard]] bool is_done(call_site where = call_site::here()) const { return snapshot().reach(false, where); }

  /// The raw handle, or null if the event has no device yet.
  [[nodiscard]] hipEvent_t native() const noexcept { return detail::as_event(snapshot().event); }
  /// Whether it has a raw handle.
  explicit operator bool() const noexcept { return native() != nullptr; }

  /// Its device.
  /// @throws usage_error if it has none yet.
  [[nodiscard]] hipbuf::device device(call_site where = call_site::here()) const {
    const int id = snapshot().device;
    if (id < 0) detail::fail<usage_error>(where, "the event has no device: it was never recorded");
    return {detail::from_parts{}, id};
  }

  /// Whether both have the same raw handle.
  friend bool operator==(const event& a, const event& b) noexcept { return a.native() == b.native(); }

 private:
  friend class stream_ref;

  [[nodiscard]] detail::recording snapshot() const noexcept {
    const std::lock_guard lock(lock_);
    return state_;
  }

  mutable std::mutex lock_;
  detail::recording state_;
};

}  // namespace hipbuf
