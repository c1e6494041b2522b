// Finds out whether a device has run out of work, without the risk of waiting for ever.
#pragma once

#include <time.h>

#include <hipbuf/detail/runtime/stream_order.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Waits until the streams that the library knows on the current device, and `also`, have no work. It gives up, with
/// false, after about that many milliseconds, or if one is being captured. The thread is relaxed.
inline bool becomes_idle(const stream_info& also, int milliseconds, call_site where) {
  constexpr long pause_ns = 50'000;
  long pauses = milliseconds * 10L;  // a pause takes about twice what is asked for
  const auto drains = [&](const stream_info& s) {
    handle keep;
    while (keep_alive(s, keep) && (is_capturing(s, where) || !is_idle(s, where))) {
      if (pauses-- <= 0 || is_capturing(s, where)) return false;
      const timespec pause{0, pause_ns};
      (void)nanosleep(&pause, nullptr);
    }
    return true;
  };
  if (!drains(also) || !drains({.device = also.device})) return false;
  return !any_stream([&](const stream_info& s) { return s.device == also.device && !drains(s); });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
