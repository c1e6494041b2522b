// Finds the block that has an address. Allocating and freeing do nothing for it. It makes no HIP call.
#pragma once

#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/pool/arena_set.hpp>
#include <iterator>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// It walks a chunk from the nearest block below that it knows to be held still. Its pool locks it.
class block_finder {
 public:
  /// The tag of the block, if an owner holds it. `first` is the lowest block of the address's chunk.
  view_tag find(block& first, const std::byte* address, arena_set& arenas) {
    if (const landmark* const near = nearest(first, address); near != nullptr && address < near->end) return near->tag;
    if (landmarks_.size() > 2 * kept_last_time_ + 1024) {
      std::erase_if(landmarks_, [](const auto& each) { return !is_current(each.second.tag); });
      kept_last_time_ = landmarks_.size();
    }
    const all_arenas_locked locked(arenas);
    const landmark* const near = nearest(first, address);
    block* b = near != nullptr ? static_cast<block*>(near->tag.record) : &first;
    for (std::size_t steps = 1; b != nullptr; b = b->above, ++steps) {
      const bool arrived = !b->is_border() && address < b->end();
      const view_tag tag = b->tag();
      if (tag.record != nullptr && (arrived || steps > steps_between_landmarks)) {
        landmarks_[b->base] = {tag, b->end()};
        steps = 0;
      }
      if (arrived) return tag;
    }
    return {};
  }

 private:
  struct landmark {
    view_tag tag;
    const std::byte* end = nullptr;  ///< The block may have grown since.
  };
  static constexpr std::size_t steps_between_landmarks = 8;

  class all_arenas_locked {
   public:
    explicit all_arenas_locked(arena_set& arenas) noexcept : arenas_(arenas) {
      for (arena& a : arenas_) a.lock.lock();
    }
    all_arenas_locked(const all_arenas_locked&) = delete;
    all_arenas_locked& operator=(const all_arenas_locked&) = delete;
    ~all_arenas_locked() {
      for (arena& a : arenas_) a.lock.unlock();
    }

   private:
    arena_set& arenas_;
  };

  /// Forgets the stale ones that it passes.
  const landmark* nearest(const block& first, const std::byte* address) noexcept {
    for (auto above = landmarks_.upper_bound(address); above != landmarks_.begin();) {
      const auto below = std::prev(above);
      if (below->first < first.base) break;
      if (is_current(below->second.tag)) return &below->second;
      landmarks_.erase(below);
    }
    return nullptr;
  }

  map<const std::byte*, landmark> landmarks_;  ///< By base.
  std::size_t kept_last_time_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
