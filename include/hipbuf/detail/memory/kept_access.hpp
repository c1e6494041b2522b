// An access that outlives the view that it was made from.
#pragma once

#include <algorithm>
#include <hipbuf/detail/memory/operation.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// It points into itself, and so stays where it is.
class kept_access : public access {
 public:
  /// Memory that was found by its address gets the tag of its record, so that it too is known to go stale.
  explicit kept_access(const access& a) noexcept : access(a) {
    memory.extents = std::copy_backward(memory.extents, memory.extents + memory.rank, extents_ + memory.rank);
    memory.strides = std::copy_backward(memory.strides, memory.strides + memory.rank, strides_ + memory.rank);
    if (record != nullptr && !partly_pinned && memory.tag.record == nullptr) memory.tag = {record, generation};
  }
  kept_access(const kept_access&) = delete;
  kept_access& operator=(const kept_access&) = delete;
  ~kept_access() = default;

 private:
  std::size_t extents_[max_rank] = {};
  std::ptrdiff_t strides_[max_rank] = {};
};

/// Gives a located access the tag `now`, if it has `old`.
inline void retag(access& a, view_tag old, view_tag now) noexcept {
  if (a.record != old.record || a.generation != old.generation) return;
  a.memory.tag = now;
  a.record = now.record;
  a.generation = now.generation;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
