// What ties a span or view to the allocation that it is of.
#pragma once

#include <hipbuf/detail/base/release.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct allocation;

/// Says which allocation a view is of. Records are recycled and never freed, so a view is stale exactly when the
/// record's generation has moved on. Views of raw pointers have no record.
struct view_tag {
  allocation* record = nullptr;
  unsigned generation = 0;
  unsigned marker = 0;  ///< `tag_marker` in an owner's tag, by which it is found among the bytes of any object.
};

inline constexpr unsigned tag_marker = 0xD3B7A91EU;

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
