// Moves blocks between arenas, so that they still merge once they are in one arena again. The pool is locked.
#pragma once

#include <hipbuf/detail/pool/arena.hpp>
#include <initializer_list>
#include <iterator>
#include <list>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Removes a border and its twin if the same arena and tier are on both sides. That arena is locked.
inline void join_if_alike(border& mine) noexcept {
  border& theirs = mine.twin();
  arena& a = *mine.owner;
  if (theirs.owner != &a || theirs.inner().tier != mine.inner().tier) return;
  mine.faces_up ? a.lists->join(mine.inner(), theirs.inner()) : a.lists->join(theirs.inner(), mine.inner());
  a.borders.erase(theirs.place);
  a.borders.erase(mine.place);
}

/// Puts a pair of borders from `spare` between two neighbours in `a`, which is locked.
inline void separate(block& low, block& high, arena& a, std::list<border>& spare) noexcept {
  const auto add = [&](bool faces_up) -> border& {
    a.borders.splice(a.borders.begin(), spare, spare.begin());
    border& fresh = a.borders.front();
    fresh.owner = &a;
    fresh.faces_up = faces_up;
    fresh.place = a.borders.begin();
    return fresh;
  };
  block* const chain[] = {&low, &add(true), &add(false), &high};
  for (std::size_t i = 1; i < std::size(chain); ++i) {
    chain[i - 1]->above = chain[i];
    chain[i]->below = chain[i - 1];
  }
}

/// Makes a block that was taken from `from` idle in `to`, in that tier.
/// @throws std::bad_alloc, with nothing changed.
inline void move_block(block& b, arena& from, arena& to, unsigned tier) {
  std::list<border> spare(4);
  {
    const std::lock_guard hold(from.lock);
    if (b.below != nullptr && !b.below->is_border()) separate(*b.below, b, from, spare);
    if (b.above != nullptr && !b.above->is_border()) separate(b, *b.above, from, spare);
  }
  const std::lock_guard hold(to.lock);
  b.set_tier(tier);
  for (block* side : {b.below, b.above}) {
    if (side == nullptr) continue;
    auto& mine = static_cast<border&>(*side);
    to.borders.splice(to.borders.end(), from.borders, mine.place);
    mine.owner = &to;
    join_if_alike(mine);
  }
  to.lists->give(&b);
}

/// Gives `to` every block of `from`, live ones too. Both are locked, and `from` has no lists afterwards.
inline void merge_arenas(arena& from, arena& to) noexcept {
  for (block* b = from.lists->take_all(); b != nullptr;) to.lists->give(std::exchange(b, b->next));
  from.lists.reset();
  while (!from.borders.empty()) {
    border& mine = from.borders.front();
    to.borders.splice(to.borders.end(), from.borders, mine.place);
    mine.owner = &to;
    join_if_alike(mine);
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
