// A pool's slow path: moving idle memory between streams, growing, and giving memory back.
#pragma once

#include <algorithm>
#include <hipbuf/detail/pool/arena.hpp>
#include <hipbuf/detail/pool/chunks.hpp>
#include <list>

namespace hipbuf::detail {

struct pool_settings {
  memory_kind kind = memory_kind::device;
  int device = 0;
  std::size_t limit = SIZE_MAX;
  std::size_t max_idle = SIZE_MAX;
  bool stream_ordered = false;
  bool yields = false;  ///< It is trimmed before any other allocation of the library fails.
};

struct pool_figures {
  std::size_t used, reserved, peak, hits, misses;
};

/// It lives until its handle is gone, its buffers are freed and its streams have let go of it.
class pool_core : public std::enable_shared_from_this<pool_core> {
 public:
  explicit pool_core(const pool_settings& given)
      : settings(given), chunks_(given.kind, given.device, given.stream_ordered) {
    arenas_.emplace_back().pool = this;
    common().kind = settings.kind;
    common().device = settings.device;
    common().has_seams = true;
  }

  const pool_settings settings;
  std::atomic<bool> retired{false};  ///< Its handle is gone.

  /// A block of `bytes`, a multiple of the granule, in the order of the arena's stream.
  allocation* allocate(arena& a, std::size_t bytes, call_site where) {
    allocation* block = a.serve(bytes);
    if (block == nullptr) block = refill(a, bytes, where);
    if (capped()) used_.fetch_add(bytes, std::memory_order_relaxed);
    return block;
  }

  arena& open_arena(const stream_info& s, bool for_foreign) {
    const std::lock_guard lock(lock_);
    arena& a = arenas_.emplace_back();
    a.pool = this;
    a.keep = shared_from_this();
    a.stream = s;
    a.kind = settings.kind;
    a.device = settings.device;
    a.for_foreign = for_foreign;
    a.attached = true;
    a.supervised = capped();
    return a;
  }

  /// The arena's stream lets go of it, with no work left on its idle blocks.
  void detach(arena& a) noexcept {
    const std::shared_ptr<pool_core> self = a.keep;
    const std::lock_guard lock(lock_);
    a.attached = false;
    or_report([&] { dissolve(a); });
  }

  /// Whether the pool is gone and holds nothing, so that a stream need not wait to let go of it.
  [[nodiscard]] bool is_spent() const noexcept { return retired && chunks_.reserved() == 0; }

  /// Frees a block that other streams used, or that is pinned, or whose arena is supervised.
  [[gnu::noinline]] void release_slowly(arena& a, allocation& block) {
    const bool frees_much = block.bytes >= free_lists::large;
    const std::size_t bytes = block.bytes;
    a.fence(block);
    const auto leave = [&] {
      const std::lock_guard hold(a.lock);
      a.used -= bytes;
      return --a.live == 0;
    };
    const std::size_t used = capped() ? used_.fetch_sub(bytes, std::memory_order_relaxed) - bytes : 0;
    const bool over = capped() && chunks_.reserved() - lesser(used, chunks_.reserved()) > settings.max_idle;
    if (const std::lock_guard hold(a.lock); !a.orphaned && (!over || (!frees_much && a.live != 1))) {
      a.used -= bytes;
      --a.live;
      return;
    }
    const auto self = shared_from_this();
    const std::lock_guard lock(lock_);
    const bool last = leave();
    arena& holder = a.attached ? a : common();
    if (!a.attached) dissolve(a);
    if (!over && (!retired || !last)) return;
    const device_scope scope(settings.device, {});
    const relaxed_capture relaxed({});
    if (retired) gather(common(), {});
    if (over && frees_much) holder.await(nullptr, [] { return false; }, {});  // or it would stay until the next free
    release_chunks(retired ? 0 : used + settings.max_idle, {});
  }

  /// Adds a chunk of that size, which any stream may use.
  void reserve(std::size_t bytes, call_site where) {
    std::unique_lock lock(lock_);
    const device_scope scope(settings.device, where);
    const bool queues = settings.stream_ordered || watcher() != nullptr;
    const stream_info s = queues ? helper_stream(settings.device, where) : stream_info{};
    for (bool others_trimmed = false; !grow(common(), bytes, bytes, s, where); others_trimmed = true) {
      if (others_trimmed || bytes > settings.limit - chunks_.reserved()) refuse(bytes, where);
      lock.unlock();
      make_room(settings.kind, settings.device);
      lock.lock();
    }
    if (queues) check_call(hipStreamSynchronize(s.native), "hipStreamSynchronize", where);
  }

  /// Waits for the work on idle memory, and frees idle chunks until at most `keep` bytes are reserved.
  void trim(std::size_t keep, call_site where) {
    const std::lock_guard lock(lock_);
    if (chunks_.reserved() <= keep) return;
    const device_scope scope(settings.device, where);
    const relaxed_capture relaxed(where);
    gather(common(), where);
    release_chunks(keep, where);
  }

  void retire() noexcept {
    if (the_runtime().gone) return;
    retired = true;
    {
      const std::lock_guard lock(lock_);
      for (arena& a : arenas_) {
        const std::lock_guard hold(a.lock);
        a.supervised = a.orphaned = true;
      }
    }
    or_report([&] { trim(0, {}); });
  }

  [[nodiscard]] pool_figures figures() {
    const std::lock_guard lock(lock_);
    return figures_locked();
  }

  [[nodiscard]] bool contains(const std::byte* address) {
    const std::lock_guard lock(lock_);
    return chunks_.contains(address);
  }

 private:
  /// Fenced bytes that an arena tolerates before it has its stream wait for them rather than grow.
  static constexpr std::size_t patience = 64 * mebibyte;

  [[nodiscard]] bool capped() const noexcept { return settings.max_idle != SIZE_MAX; }
  /// Holds what belongs to no stream: the reservation, and what closed streams left.
  arena& common() noexcept { return arenas_.front(); }

  pool_figures figures_locked() {
    pool_figures f{0, chunks_.reserved(), chunks_.peak(), served_before_, misses_};
    for (arena& a : arenas_) {
      const std::lock_guard hold(a.lock);
      f.used += a.used;
      f.hits += a.served;
    }
    f.hits -= misses_;
    return f;
  }

  /// Tries each source of memory in turn, the cheapest first.
  [[gnu::noinline]] allocation* refill(arena& a, std::size_t bytes, call_site where) {
    const device_scope scope(settings.device, where);
    if (is_capturing(a.stream, where)) {
      fail<usage_error>(where, "a pool cannot grow on a stream that is being captured; allocate before the capture");
    }
    const relaxed_capture relaxed(where);
    a.poll(where);
    allocation* block = a.serve(bytes);
    if (block == nullptr && a.kind == memory_kind::device) {
      const std::size_t tolerated = greater(patience, 2 * bytes);
      a.await(&a.stream, [&] { return a.fences.bytes() < tolerated || (block = a.serve(bytes)) != nullptr; }, where);
      if (block == nullptr) block = a.serve(bytes);
    }
    if (block != nullptr) return block;

    std::unique_lock lock(lock_);
    a.needy = a.needy || a.robbed;
    for (bool host_waited = false, others_trimmed = false;;) {
      stitch(a, bytes);
      if (allocation* const idle = a.serve(bytes)) return idle;
      if (take_idle(a, bytes, where)) continue;
      if (!grow(a, bytes, chunk_size(a, bytes), a.stream, where)) {
        gather(a, where);
        if (allocation* const gathered = a.serve(bytes)) return gathered;
        if (allocation* const narrow = a.serve_narrowly(bytes)) return narrow;
        release_chunks(0, where);
        if (!grow(a, bytes, bytes, a.stream, where)) {
          if (!std::exchange(host_waited, true)) {  // a stream cannot wait for a foreign fence that got no event
            gather(common(), where);
            continue;
          }
          if (others_trimmed || bytes > settings.limit - chunks_.reserved()) refuse(bytes, where);
          lock.unlock();
          make_room(settings.kind, settings.device);
          lock.lock();
          others_trimmed = true;
          continue;
        }
      }
      block = a.serve(bytes);
      if (block == nullptr) continue;  // another thread on the same stream was quicker
      ++misses_;
      return block;
    }
  }

  /// Chunks grow with the stream's use, so there are few of them. A block that is large beside that gets its own.
  std::size_t chunk_size(arena& a, std::size_t bytes) const {
    constexpr std::size_t page = 2 * mebibyte;  // what the drivers round to anyway
    const std::lock_guard hold(a.lock);
    const std::size_t usual = std::clamp(round_up(a.used / 8, page), 8 * mebibyte, 32 * mebibyte);
    return bytes > usual / 2 ? bytes : usual;
  }

  /// Adds a chunk of `least` to `wanted` bytes to the arena. False at the limit, or if memory is short.
  bool grow(arena& a, std::size_t least, std::size_t wanted, const stream_info& s, call_site where) {
    const std::size_t room = (settings.limit - chunks_.reserved()) / free_lists::granule * free_lists::granule;
    if (least > room) return false;
    spare_record block(take_record());
    block->bytes = lesser(wanted, room);
    if (capped()) block->bytes = lesser(block->bytes, least + round_up(settings.max_idle / 2, free_lists::granule));
    block->base = chunks_.add(block->bytes, s, where);
    if (block->base == nullptr) return false;
    a.receive(*block.release());
    return true;
  }

  [[noreturn, gnu::cold]] void refuse(std::size_t bytes, call_site where) {
    const pool_figures f = figures_locked();
    const std::string holdings =
        format("pool holds %s in use of %s reserved", byte_text(f.used).text, byte_text(f.reserved).text);
    if (bytes > settings.limit - f.reserved) {
      fail<out_of_memory>(where, "out of memory in a pool of device %d: asked for %s; %s, and its limit is %s",
                          settings.device, byte_text(bytes).text, holdings.c_str(), byte_text(settings.limit).text);
    }
    fail<out_of_memory>(where, "%s, %s", shortage_text(settings.kind, settings.device, bytes).c_str(),
                        holdings.c_str());
  }

  /// Moves a chain of blocks taken from `from` to `to` if `allowed()`, and else puts them back. They are taken first,
  /// since a block freed after the question could have newer work on it.
  template <class Allowed>
  static bool move_if(arena& from, allocation* chain, arena& to, Allowed allowed) {
    const auto hand_to = [&](arena& target) {
      if (&target != &from) {
        const std::lock_guard hold(from.lock);
        for (allocation* b = chain; b != nullptr; b = b->next) free_lists::cut_out(*b);
      }
      const std::lock_guard hold(target.lock);
      target.has_seams = target.has_seams || &target != &from;
      while (chain != nullptr) target.lists.give(std::exchange(chain, chain->next));
    };
    if (chain == nullptr) return false;
    try {
      const bool moves = allowed();
      hand_to(moves ? to : from);
      return moves;
    } catch (...) {
      hand_to(from);
      throw;
    }
  }

  static allocation* take_all(arena& a) noexcept {
    const std::lock_guard hold(a.lock);
    allocation* const chain = a.lists.take_all();
    a.lists.return_spares();
    return chain;
  }

  /// Takes one idle block that is large enough from an arena with no work queued.
  bool take_idle(arena& a, std::size_t bytes, call_site where) {
    for (arena& other : arenas_) {
      if (&other == &a) continue;
      other.poll(where);
      stitch(other, bytes);
      allocation* block = nullptr;
      {
        // Streams that are all busy allocating would pass blocks back and forth for ever.
        const std::lock_guard hold(other.lock);
        const bool active = std::exchange(other.served_when_seen, other.served) != other.served;
        const bool contested = other.needy && active && other.live != 0;
        if (!contested) block = other.lists.take_whole(bytes);
        if (block != nullptr) block->next = nullptr;
      }
      const auto done = [&] {
        return !other.is_ordered() || (!is_capturing(other.stream, where) &&
                                       check_query(hipStreamQuery(other.stream.native), "hipStreamQuery", where));
      };
      if (move_if(other, block, a, done)) return other.robbed = true;
    }
    return false;
  }

  /// Has the stream of `a` wait for that of `other`, or the host if `a` is not ordered. False during a capture.
  static bool wait_for(const arena& other, const arena& a, call_site where) {
    if (!other.is_ordered()) return true;
    if (is_capturing(other.stream, where)) return false;
    if (a.is_ordered()) {
      order_after(a.stream, other.stream, where);
    } else {
      check_call(hipStreamSynchronize(other.stream.native), "hipStreamSynchronize", where);
    }
    return true;
  }

  /// Brings all idle and fenced memory to `a`, and merges it.
  void gather(arena& a, call_site where) {
    for (arena& other : arenas_) {
      other.poll(where);
      // A fenced block becomes idle in its own arena, so that arena's stream is the one to wait.
      const bool streams_wait = a.is_ordered() && other.is_ordered();
      if (other.is_ordered() && is_capturing(other.stream, where)) continue;
      other.await(streams_wait ? &other.stream : nullptr, [] { return false; }, where);
      if (&other != &a) move_if(other, take_all(other), a, [&] { return wait_for(other, a, where); });
      const std::lock_guard hold(other.fence_lock);
      other.fences.drop_spare_events();
    }
    stitch(a, 0);
  }

  /// Merges idle neighbours that came to the arena separately, if all its idle blocks add up to `bytes`.
  void stitch(arena& a, std::size_t bytes) const {
    std::vector<allocation*> blocks;
    const std::lock_guard hold(a.lock);
    if (!a.has_seams || a.lists.idle_bytes() < bytes) return;
    allocation* const chain = a.lists.take_all();
    try {
      for (allocation* b = chain; b != nullptr; b = b->next) blocks.push_back(b);
    } catch (...) {
      for (allocation* b = chain; b != nullptr;) a.lists.give(std::exchange(b, b->next));
      throw;
    }
    std::sort(blocks.begin(), blocks.end(), [](const allocation* x, const allocation* y) { return x->base < y->base; });
    for (std::size_t i = 1; i < blocks.size(); ++i) {
      if (blocks[i - 1]->base + blocks[i - 1]->bytes != blocks[i]->base || chunks_.size_at(blocks[i]->base) != 0)
        continue;
      blocks[i - 1]->above = blocks[i];
      blocks[i]->below = blocks[i - 1];
    }
    for (allocation* b : blocks) a.lists.give(b);
    a.lists.return_spares();
  }

  /// Frees chunks that are wholly idle in one arena, until at most `keep` bytes are reserved.
  void release_chunks(std::size_t keep, call_site where) {
    for (arena& a : arenas_) {
      if (chunks_.reserved() <= keep) return;
      a.poll(where);
      stitch(a, 0);
      allocation* whole = nullptr;
      std::size_t left = chunks_.reserved();
      for (allocation* rest = take_all(a); rest != nullptr;) {
        allocation* const block = std::exchange(rest, rest->next);
        if (left > keep && chunks_.size_at(block->base) == block->bytes) {
          left -= block->bytes;
          block->next = std::exchange(whole, block);
        } else {
          a.receive(*block);
        }
      }
      bool quiet = false;
      const auto settle = [&] {
        while (whole != nullptr) {
          allocation* const block = std::exchange(whole, whole->next);
          if (quiet) chunks_.remove(block->base);
          quiet ? return_record(block) : a.receive(*block);
        }
      };
      try {
        quiet = whole != nullptr && wait_for(a, common(), where);
      } catch (...) {
        settle();
        throw;
      }
      settle();
    }
  }

  /// Hands all that a detached arena has idle or fenced to the common one, and deletes it if nothing is live.
  void dissolve(arena& a) {
    {
      const std::scoped_lock hold(a.fence_lock, common().fence_lock);
      const std::lock_guard hold_lists(a.lock);
      a.supervised = a.orphaned = true;
      a.fences.each_block(free_lists::cut_out);
      common().fences.adopt(a.fences);
      a.fences.drop_spare_events();
    }
    move_if(a, take_all(a), common(), [] { return true; });
    if (const std::lock_guard hold(a.lock); a.live != 0) return;
    served_before_ += a.served;
    arenas_.remove_if([&](const arena& each) { return &each == &a; });
    // Short-lived streams may never run short, which is when fences are looked at otherwise.
    if (const std::lock_guard hold(common().fence_lock); common().fences.empty()) return;
    const relaxed_capture relaxed({});
    common().poll({});
  }

  std::mutex lock_;  ///< Guards the rest. Allocating and freeing take it only when a stream runs short.
  std::list<arena> arenas_;
  chunk_set chunks_;
  std::size_t misses_ = 0;
  std::size_t served_before_ = 0;     ///< By arenas that are gone.
  std::atomic<std::size_t> used_{0};  ///< Kept only under a cap on idle bytes.
};

}  // namespace hipbuf::detail
