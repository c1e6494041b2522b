/// @file
/// Timing work on the device.
#pragma once

#include <hipbuf/detail/runtime/recording.hpp>
#include <hipbuf/stream.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Measures the device's time between two points in streams of one device. It can be started again and again.
/// Every member throws hip_error if the runtime fails.
class timer {
 public:
  /// A timer that has not been started. It calls nothing.
  timer() noexcept = default;
  timer(timer&&) noexcept = default;             ///< Leaves the other timer as if never started.
  timer& operator=(timer&&) noexcept = default;  ///< Leaves the other timer as if never started.
  ~timer() = default;

  /// Starts at the current end of `s`.
  void start(const stream_ref& s, call_site where = call_site::here()) {
    start_.record(info_of(s), where, true);
    stopped_ = false;
  }

  /// Stops at the current end of `s`. The host does not wait.
  /// @throws usage_error if the timer was not started, or was started on another device.
  void stop(const stream_ref& s, call_site where = call_site::here()) {
    if (!start_.event) detail::fail<usage_error>(where, "the timer was stopped before it was started");
    if (const int id = s.device(where).id(); id != start_.device) {
      detail::fail<usage_error>(where, "the timer was started on device %d and stopped on device %d", start_.device,
                                id);
    }
    stop_.record(info_of(s), where, true);
    stopped_ = true;
  }

  /// Waits for both points, and gives the time from start to stop.
  /// @throws usage_error if the timer has not been stopped since it was started.
  [[nodiscard]] double milliseconds(call_site where = call_site::here()) const {
    if (!stopped_ || !stop_.event) detail::fail<usage_error>(where, "the timer was read before it was stopped");
    start_.reach(true, where);
    stop_.reach(true, where);
    const detail::device_scope scope(start_.device, where);
    const detail::relaxed_capture relaxed(where);
    float elapsed = 0;
    detail::check_call(hipEventElapsedTime(&elapsed, detail::as_event(start_.event), detail::as_event(stop_.event)),
                       "hipEventElapsedTime", where);
    return static_cast<double>(elapsed);
  }

  /// The same in seconds.
  [[nodiscard]] double seconds(call_site where = call_site::here()) const { return milliseconds(where) / 1000; }

 private:
  detail::recording start_;
  detail::recording stop_;
  bool stopped_ = false;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
