/// @file
/// Events: points in a stream that the host or another stream can wait for.
#pragma once

#include <hipbuf/detail/runtime/recording.hpp>
#include <hipbuf/device.hpp>
#include <mutex>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

class stream_ref;

/// A point in a stream. One that was never recorded counts as complete. It may outlive its stream, and threads may
/// share it. Every member that calls the runtime throws hip_error if that fails.
class event {
 public:
  /// An event that belongs to no device until it is recorded. It calls nothing.
  event() noexcept = default;

  /// An event on that device.
  explicit event(hipbuf::device d, call_site where = call_site::here()) {
    const detail::device_scope scope(d.id(), where);
    state_.event = detail::make_event(d.id(), where, false);
    state_.device = d.id();
  }

  /// Borrows a raw event of that device, which the caller keeps alive and destroys.
  /// @throws usage_error if it is null.
  event(hipEvent_t native, hipbuf::device d, call_site where = call_site::here()) {
    if (native == nullptr) detail::fail<usage_error>(where, "an event cannot borrow a null handle");
    state_.event = detail::handle(detail::handle(), native);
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
  void record(const stream_ref& s, call_site where = call_site::here());  // in stream_ref.hpp

  /// Waits until the work before the event is complete.
  /// @throws usage_error if it was recorded in a capture or, on AMD, its stream is being captured; so does `is_done`.
  void synchronize(call_site where = call_site::here()) const { snapshot().reach(true, where); }
  /// Whether the work before the event is complete.
  [[nodiscard]] bool is_done(call_site where = call_site::here()) const { return snapshot().reach(false, where); }

  /// The raw handle, or null if the event has no device yet.
  [[nodiscard]] hipEvent_t native() const noexcept {
    const std::lock_guard lock(lock_);
    state_.exposed = true;
    return detail::as_event(state_.event);
  }
  /// Whether it has a raw handle.
  explicit operator bool() const noexcept { return snapshot().event != nullptr; }

  /// Its device.
  /// @throws usage_error if it has none yet.
  [[nodiscard]] hipbuf::device device(call_site where = call_site::here()) const {
    const int id = snapshot().device;
    if (id < 0) detail::fail<usage_error>(where, "the event has no device: it was never recorded");
    return {detail::from_parts{}, id};
  }

  /// Whether both have the same raw handle.
  friend bool operator==(const event& a, const event& b) noexcept { return a.snapshot().event == b.snapshot().event; }

 private:
  friend class stream_ref;

  [[nodiscard]] detail::recording snapshot() const noexcept {
    const std::lock_guard lock(lock_);
    return state_;
  }

  mutable std::mutex lock_;
  mutable detail::recording state_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
