// What ties a span or view to the allocation that it is of.
#pragma once

#include <hipbuf/detail/base/refuse.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct allocation;

inline constexpr unsigned tag_marker = 0xD3B7A91EU;
inline constexpr unsigned stale_marker = ~tag_marker;

/// Says which allocation a view is of. Records are recycled and never freed, so a view is stale exactly when the
/// record's generation has moved on. Views of raw pointers have no record.
///
/// Every span and view starts with its tag, and its address follows. So whatever overwrites the address in a union has
/// overwritten the marker too.
struct view_tag {
  constexpr view_tag() noexcept = default;
  constexpr view_tag(allocation* of, unsigned now) noexcept : marker(tag_marker), generation(now), record(of) {}

  /// `tag_marker`, by which it is found among the bytes of any object. With `stale_marker`, it was found to be stale
  /// there, and `generation` is the line of that call.
  unsigned marker = 0;
  unsigned generation = 0;
  allocation* record = nullptr;
};

HIPBUF_DETAIL_HOST_DEVICE constexpr void check_current(const view_tag& tag) {
  if (tag.marker != stale_marker) return;
  refuse({}, "stale view: the work queued at line %llu uses a view whose owner has been freed or resized",
         tag.generation);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
