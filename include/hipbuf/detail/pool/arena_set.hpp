// The arenas of one pool, and the moving of idle memory between them.
#pragma once

#include <algorithm>
#include <hipbuf/detail/pool/borders.hpp>
#include <hipbuf/detail/pool/peak_meter.hpp>
#include <list>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Its pool locks it. Iterating gives the arenas that hold idle memory.
class arena_set {
 public:
  arena_set(memory_source& pool, memory_kind kind, int device) {
    arena& first = open_.emplace_back();
    first.source = &pool;
    first.kind = kind;
    first.device = static_cast<std::uint8_t>(device);
    meter_.add(first);
  }

  /// Holds what belongs to no stream: the reservation, and what closed streams left.
  arena& common() noexcept { return open_.front(); }
  [[nodiscard]] auto begin() noexcept { return open_.begin(); }
  [[nodiscard]] auto end() noexcept { return open_.end(); }

  /// It needs no lock of the pool's.
  peak_meter& meter() noexcept { return meter_; }

  arena& add(const stream_info& s) {
    arena& a = open_.emplace_back();
    a.place = std::prev(open_.end());
    a.source = common().source;
    a.kind = common().kind;
    a.device = common().device;
    a.stream = s;
    meter_.add(a);
    return a;
  }

  /// Hands all that an arena has to the common one, now that its stream has no work and gets none. What is left of it
  /// stays for as long as it has live blocks, which the common arena counts as used.
  void close(arena& a) noexcept {
    bool has_live_blocks = false;
    std::unique_lock fences(a.fence_lock);
    std::unique_lock common_fences(common().fence_lock);
    meter_.remove(a, [&] {
      const std::lock_guard lists(a.lock);
      const std::lock_guard common_lists(common().lock);
      merge_arenas(a, common());
      common().fences.adopt(a.fences);
      common().peak_used = std::max(common().peak_used, common().used + a.peak_used);
      common().used += a.used;
      common().served += a.served;
      common().allowance += a.allowance;
      a.successor = &common();
      a.frees_through_pool = true;
      has_live_blocks = a.live != 0;
    });
    common_fences.unlock();
    fences.unlock();
    a.fences.drop_spare_events();
    has_live_blocks ? closed_.splice(closed_.end(), open_, a.place) : void(open_.erase(a.place));
  }

  /// Counts a block of any arena as freed, and gives whether it was the last. That ends a closed arena.
  bool count_free(arena& a, std::size_t bytes) noexcept {
    arena& holder = a.successor != nullptr ? *a.successor : a;
    std::unique_lock hold(holder.lock);
    holder.used -= bytes;
    const bool last = --a.live == 0;
    hold.unlock();
    if (last && &holder != &a) closed_.erase(a.place);
    return last;
  }

  /// The most bytes that were in use since the last call, or will be with `more`.
  std::size_t recent_peak(std::size_t more) noexcept {
    std::size_t peaks = 0;
    std::size_t now = more;
    for (arena& each : open_) {
      const std::lock_guard hold(each.lock);
      peaks += std::exchange(each.peak_used, std::size_t{each.used});
      now += each.used;
    }
    return std::max(peaks, now);
  }

  /// Whether to leave an arena its idle memory: streams that are all busy allocating would pass it back and forth for
  /// ever. That holds once it has missed memory that was taken from it, unless it now uses little or has gone quiet.
  static bool is_contested(arena& a) noexcept {
    constexpr std::size_t looks_until_quiet = 64;
    const std::lock_guard hold(a.lock);
    a.quiet_looks = std::exchange(a.served_when_seen, a.served) == a.served ? a.quiet_looks + 1 : 0;
    return a.short_after_loss && a.used > a.lists->idle_bytes() / 16 && a.quiet_looks < looks_until_quiet;
  }

  /// Moves one idle block that is large enough to `a`, from an arena with no work queued.
  bool take_idle(arena& a, std::size_t bytes, search reach, call_site where) {
    for (arena& other : open_) {
      if (&other == &a) continue;
      other.poll(where);
      if (is_contested(other)) continue;
      std::unique_lock hold(other.lock);
      block* const found = other.lists->take_whole(bytes, reach);
      if (found != nullptr) found->next = nullptr;
      hold.unlock();
      const auto done = [&] {
        return !other.is_ordered() || (!is_capturing(other.stream, where) && is_idle(other.stream, where));
      };
      if (move_if(other, found, a, done)) return other.lost_a_block = true;
    }
    return false;
  }

  /// Brings all idle and fenced memory to `a`.
  void collect_idle(arena& a, call_site where) {
    for (arena& other : open_) {
      other.poll(where);
      // A fenced block becomes idle in its own arena, so that arena's stream is the one to wait.
      const bool streams_wait = a.is_ordered() && other.is_ordered() && !is_capturing(other.stream, where);
      other.wait_for_all_fences(streams_wait ? &other.stream : nullptr, where);
      if (&other != &a) move_if(other, take_all(other), a, [&] { return wait_for(other, a, where), true; });
      const std::lock_guard hold(other.fence_lock);
      other.fences.drop_spare_events();
    }
  }

  /// Has the stream of `a` wait for that of `other`, or the host if `a` is not ordered. A capture holds no idle
  /// block, so there the work from before it is all that matters, and the host waits for the device.
  static void wait_for(const arena& other, const arena& a, call_site where) {
    if (!other.is_ordered()) return;
    if (is_capturing(other.stream, where)) return wait_for_device(where);
    a.is_ordered() ? order_unobserved(a.stream, other.stream, where) : wait_for_stream(other.stream, where);
  }

  /// Calls `use` for each of a chain of blocks taken from `from` if `allowed()`, and else puts them back. They are
  /// taken first, since a block freed after the question could have newer work on it.
  template <class Allowed, class Use>
  static bool use_if(arena& from, block* chain, Allowed allowed, Use use) {
    const auto put_back = [&] {
      while (chain != nullptr) from.receive(*std::exchange(chain, chain->next));
    };
    try {
      const bool yes = chain != nullptr && allowed();
      for (block* rest = nullptr; yes && chain != nullptr; chain = rest) {
        rest = chain->next;
        use(*chain);
      }
      put_back();
      return yes;
    } catch (...) {
      put_back();
      throw;
    }
  }

 private:
  template <class Allowed>
  static bool move_if(arena& from, block* chain, arena& to, Allowed allowed) {
    return use_if(from, chain, allowed, [&](block& b) { move_block(b, from, to, b.tier); });
  }

  static block* take_all(arena& a) noexcept {
    const std::lock_guard hold(a.lock);
    block* const chain = a.lists->take_all();
    a.lists->return_spares();
    return chain;
  }

  std::list<arena> open_;
  std::list<arena> closed_;
  peak_meter meter_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
