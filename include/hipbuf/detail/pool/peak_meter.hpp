// Measures the most that a pool has had in use, with no counter that its streams share.
#pragma once

#include <algorithm>
#include <hipbuf/detail/pool/arena.hpp>
#include <list>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The peak is dealt out to the arenas as allowances, and while each keeps within its own there is no new one. One that
/// overdraws takes what others do not use, and the peak rises by what it cannot find. It never waits for an arena's
/// lock.
class peak_meter {
 public:
  void add(arena& a) {
    const std::lock_guard hold(lock_);
    a.turn = arenas_.insert(arenas_.end(), &a);
  }

  /// Runs `hand_over`, which gives the allowance of `a` to a successor.
  template <class HandOver>
  void remove(arena& a, HandOver hand_over) noexcept {
    const std::lock_guard hold(lock_);
    if (next_ == a.turn) ++next_;
    arenas_.erase(a.turn);
    hand_over();
  }

  [[gnu::noinline]] void settle(arena& a) noexcept {
    const std::lock_guard hold(lock_);
    const std::size_t used = a.used;
    if (a.successor != nullptr || used <= a.allowance) return;
    const std::size_t lack = used - a.allowance;
    // Streams that are busy at once ask least often if they give in turn.
    if (next_ == arenas_.end()) next_ = arenas_.begin();
    arena& in_turn = **next_++;
    std::size_t found = &in_turn != &a ? take_unused(in_turn, lack) : 0;
    // Among many that are not, the last to have searched is the likeliest to have some to spare.
    if (found < lack) arenas_.splice(arenas_.begin(), arenas_, a.turn);
    for (auto other = std::next(arenas_.begin()); found < lack && other != arenas_.end(); ++other) {
      found += take_unused(**other, lack - found);
    }
    peak_ += lack - std::min(lack, found);
    a.allowance += std::max(lack, found);
  }

  [[nodiscard]] std::size_t peak() noexcept {
    const std::lock_guard hold(lock_);
    return peak_;
  }

  void reset() noexcept {
    const std::lock_guard hold(lock_);
    peak_ = 0;
    for (arena* a : arenas_) {
      a->allowance.set(a->used);
      peak_ += a->allowance;
    }
  }

 private:
  /// Half of the rest comes too, so that busy streams soon stop asking.
  static std::size_t take_unused(arena& a, std::size_t needed) noexcept {
    const std::size_t unused = a.allowance - std::min<std::size_t>(a.allowance, a.used);
    const std::size_t taken = unused <= needed ? unused : needed + (unused - needed) / 2;
    a.allowance -= taken;
    return taken;
  }

  alignas(64) spin_lock lock_;
  std::list<arena*> arenas_;
  std::list<arena*>::iterator next_ = arenas_.end();
  std::size_t peak_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
