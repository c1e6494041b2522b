// Numbers the points of a stream that others wait for, so that a wait which is there already need not be made again.
#pragma once

#include <algorithm>
#include <hipbuf/detail/runtime/stream_info.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The number of the latest point of `s`. Any with a higher one comes after all that has been queued.
inline std::uint64_t latest_point(const stream_info& s) noexcept {
  return s.foreign() ? UINT64_MAX : s.state->points.load();
}

/// Numbers a point that is about to be recorded or waited for, outside any capture.
inline stream_point new_point(const stream_info& s) noexcept {
  return s.foreign() ? stream_point{} : stream_point{s.state, ++s.state->points};
}

/// Notes that later work on `waiter` comes after a point. Only the latest few streams are remembered.
inline void note_followed(const stream_info& waiter, stream_point point) noexcept {
  if (waiter.foreign() || point.stream == nullptr) return;
  const std::lock_guard lock(waiter.state->lock);
  for (stream_point carried = point; stream_point & each : waiter.state->followed) {
    std::swap(each, carried);
    if (carried.stream == point.stream) break;
  }
}

/// Whether later work on `waiter` is known to come after what `s` had queued when its latest point was `latest`.
inline bool follows(const stream_info& waiter, const stream_info& s, std::uint64_t latest) noexcept {
  if (s.foreign()) return false;
  if (s.state->completed_point > latest) return true;
  if (waiter.foreign()) return false;
  const std::lock_guard lock(waiter.state->lock);
  for (const stream_point& each : waiter.state->followed) {
    if (each.stream == s.state) return each.number > latest;
  }
  return false;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
