// The record of a part of a pool's memory, used or idle.
#pragma once

#include <cstdint>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/memory/record_store.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct arena;

inline constexpr std::size_t granule = base_alignment;

/// Small, medium and large blocks come from separate chunks, so that a small one which lives long neither keeps a
/// large chunk nor splits the room in it.
inline constexpr unsigned tiers = 3;

constexpr unsigned tier_of(std::size_t bytes) noexcept {
  return unsigned{bytes >= 128 * kibibyte} + unsigned{bytes > 4 * mebibyte};
}

/// With the last members of `allocation`, these fill the one cache line that splitting and merging touch.
struct block : allocation {
  std::uint8_t idle : 1 = 0;  ///< In a list of its size.
  std::uint8_t tier : 2 = 0;  ///< That of its chunk.
  block* below = nullptr;  ///< Its neighbours by address: blocks of the same arena, or borders. Null at a chunk's end.
  block* above = nullptr;
  union {
    block* previous = nullptr;  ///< While it is idle, its neighbour in that list.
    arena* share;               ///< While an owner holds it, the arena that it came from.
  };
  union {
    block* next = nullptr;  ///< In whichever list or chain holds it.
    std::uint64_t made_at;  ///< While an owner holds it, see add_ordered_user.
  };

  [[nodiscard]] bool is_whole_chunk() const noexcept { return below == above; }  // both are null
  [[nodiscard]] bool is_border() const noexcept { return bytes == 0; }
  void set_tier(unsigned t) noexcept { tier = t & 3U; }
};

/// The address of that line, to prefetch. `b` may be any value.
inline const void* hot_line(const block* b) noexcept {
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(b) + record_bytes / 2);
}

/// A record with no neighbours.
[[gnu::noinline]] HIPBUF_DETAIL_SHARED inline block* take_block() {
  static auto* const store = new record_store;
  auto* const b = store->take<block>();
  b->idle = 0;
  b->below = b->above = b->previous = b->next = nullptr;
  return b;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
