// Finds out at exit how the work ended that nobody has waited for.
#pragma once

#include <hipbuf/detail/runtime/exit_watch.hpp>
#include <hipbuf/detail/runtime/idle_device.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class unfinished_work final : public service {
 public:
  // A hipDeviceReset may follow, after which the streams that are left must not be asked.
  void shut_down() override {
    any_stream([](const stream_info& s) { return s.state != nullptr && (s.state->has_work = false); });
  }

  void at_exit() override {
    patience time(longest_wait_ms);
    any_stream([&](const stream_info& s) {
      if (s.state != nullptr && !s.closed() && s.state->has_work) or_report([&] { finish(s, time); });
      return false;
    });
    for (int device = 0; device < process().device_count; ++device) report_faults({.device = device}, true);
  }

 private:
  /// A program that gives up must be able to end, even if its work never does.
  static constexpr int longest_wait_ms = 10'000;

  static void finish(const stream_info& s, patience& time) {
    const device_scope scope(s.device, {});
    const relaxed_capture relaxed;
    if (time.lasts_for(s, {}) || is_capturing(s, {})) return;
    fail<error>({}, "the program ended with work still running on device %d; wait for its stream first", s.device);
  }
};

/// Comes before a kernel or a callback of the program's is queued. The null stream stands in for a foreign one, which
/// may be gone by the end.
HIPBUF_DETAIL_SHARED inline void note_work(const stream_info& s) {
  stream_state& state = s.foreign() ? *null_stream(s.device).state : *s.state;
  if (state.has_work.load(std::memory_order_relaxed)) return;
  [[maybe_unused]] static const service* const one = start_service<unfinished_work>();
  watch_for_exit();
  state.has_work = true;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
