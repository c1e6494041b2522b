// Finds out whether a device has run out of work, without the risk of waiting for ever.
#pragma once

#include <time.h>

#include <hipbuf/detail/runtime/stream_order.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// How long one may still poll.
class patience {
 public:
  explicit patience(int milliseconds) noexcept : pauses_(milliseconds * 10L) {}

  /// Polls until a stream of the current device has no work. False if the time runs out or the stream is being
  /// captured. The thread is relaxed.
  bool lasts_for(const stream_info& s, call_site where) {
    handle keep;
    while (keep_alive(s, keep) && (is_capturing(s, where) || !is_idle(s, where))) {
      if (pauses_-- <= 0 || is_capturing(s, where)) return false;
      const timespec pause{0, 50'000};  // it takes about twice that
      (void)nanosleep(&pause, nullptr);
    }
    return true;
  }

 private:
  long pauses_;
};

/// The same for all the streams that the library knows on the current device, and `also`.
inline bool becomes_idle(const stream_info& also, int milliseconds, call_site where) {
  patience time(milliseconds);
  if (!time.lasts_for(also, where) || !time.lasts_for({.device = also.device}, where)) return false;
  return !any_stream([&](const stream_info& s) { return s.device == also.device && !time.lasts_for(s, where); });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
