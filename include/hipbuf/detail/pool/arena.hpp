// One stream's share of a pool: the fast path, and the freed blocks that wait for other streams.
#pragma once

#include <algorithm>
#include <atomic>
#include <hipbuf/detail/base/relaxed_count.hpp>
#include <hipbuf/detail/memory/owner_index.hpp>
#include <hipbuf/detail/pool/fences.hpp>
#include <hipbuf/detail/pool/free_lists.hpp>
#include <hipbuf/detail/runtime/stream_points.hpp>
#include <list>
#include <memory>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Where neighbouring blocks are in different arenas or tiers, a pair of these stands between them. Each arena then
/// touches only its own, under its own lock.
struct border : block {
  arena* owner = nullptr;
  bool faces_up = false;  ///< Its twin is above it, and its owner's block below.
  std::list<border>::iterator place;

  [[nodiscard]] border& twin() const noexcept { return static_cast<border&>(faces_up ? *above : *below); }
  /// Its owner's block, which that arena's lock guards.
  [[nodiscard]] block& inner() const noexcept { return faces_up ? *below : *above; }
};

/// An idle device block of an arena is free for any work queued on the arena's stream from now on; any other idle
/// block is free, full stop. Locks are taken in the order pool, `fence_lock`, the peak_meter's, `lock`.
struct alignas(64) arena {
  spin_lock lock;                   ///< Guards down to `lists`.
  bool frees_through_pool = false;  ///< Its stream or its pool is gone, or the pool caps its idle bytes.
  search reach = search::own_tier;  ///< It goes upwards while the pool would rather not grow.
  std::size_t live = 0;             ///< Blocks that owners hold.
  relaxed_count used;
  std::size_t peak_used = 0;  ///< Since the pool last looked.
  std::size_t served = 0;
  std::unique_ptr<free_lists> lists = std::make_unique<free_lists>();  ///< Null once it has a successor.

  relaxed_count allowance;  ///< See peak_meter, whose lock guards it.

  // Set when the arena is made.
  memory_source* source = nullptr;  ///< Its pool.
  memory_kind kind = memory_kind::device;
  std::uint8_t device = 0;
  std::shared_ptr<memory_source> keep;  ///< Its pool again. Null in an arena that is a member of the pool.
  stream_info stream;                   ///< Empty in such an arena.

  std::atomic<bool> for_foreign{false};  ///< Its stream is the library's, and has stood in for a foreign one.
  /// Once its stream has closed, the arena that has all its blocks. It is set under all three locks.
  arena* successor = nullptr;
  std::mutex fence_lock;
  fence_queue fences;

  // Guarded by the pool's lock.
  std::list<arena>::iterator place;
  std::list<arena*>::iterator turn;  ///< In the peak_meter, whose lock guards it.
  std::list<border> borders;
  bool lost_a_block = false;      ///< Another stream took an idle block from it.
  bool short_after_loss = false;  ///< It then ran short itself.
  std::size_t served_when_seen = 0;
  std::size_t quiet_looks = 0;  ///< How often in a row other streams have found that unchanged.

  /// A block from the idle ones, or null.
  block* take(std::size_t bytes, search at_least = search::own_tier) {
    const std::lock_guard hold(lock);
    return hand_out(lists->take(bytes, std::max(reach, at_least)));
  }

  /// The same with idle memory above it, if there is any.
  block* take_to_grow(std::size_t bytes) {
    const std::lock_guard hold(lock);
    block* const b = lists->take_to_grow(bytes);
    return hand_out(b != nullptr ? b : lists->take(bytes, reach));
  }

  /// Lengthens a block of its own into the idle one above.
  bool extend(block& b, std::size_t more) {
    const std::lock_guard hold(lock);
    if (successor != nullptr || !lists->extend(b, more)) return false;
    add_used(more);
    return true;
  }

  /// Makes a block idle that only this arena's stream has used. False, with nothing done, if its pool must see to that.
  /// It is flattened as `pool::do_allocate` is.
  [[gnu::flatten]] bool take_back(block& b) noexcept {
    const std::lock_guard hold(lock);
    if (frees_through_pool || b.attention != 0 || kind != memory_kind::device) return false;
    --live;
    used -= b.bytes;
    lists->give(&b);
    return true;
  }

  /// Takes any freed block, and holds it back until the work on it is complete. It still counts as live.
  void take_back_fenced(block& b) {
    if (kind == memory_kind::pinned) pinned_memory().remove(b);
    b.wait_for_visitors();
    if (kind != memory_kind::device && !(for_foreign && b.has_users())) list_user(b, stream);
    std::unique_lock hold(fence_lock);
    arena& holder = successor != nullptr ? *successor : *this;
    if (&holder != this) hold = std::unique_lock(holder.fence_lock);
    if (!b.has_users()) return holder.receive(b);
    std::unique_lock hold_lists(holder.lock);
    const bool needed_soon =
        kind != memory_kind::device || holder.frees_through_pool || holder.lists->idle_bytes() < b.bytes;
    hold_lists.unlock();
    holder.fences.add(b, needed_soon);
  }

  /// Adds a block to the idle ones.
  void receive(block& b) noexcept {
    const std::lock_guard hold(lock);
    lists->give(&b);
  }

  /// Makes fenced blocks idle, as far as their work is complete.
  void poll(call_site where) {
    const std::lock_guard hold(fence_lock);
    fences.poll([this](block& b) { receive(b); }, where);
  }

  /// Makes fenced blocks idle by a wait of `waiter`, or of the host if it is null, until `enough()`.
  template <class Enough>
  void wait_for_fences(const stream_info* waiter, Enough enough, call_site where) {
    const std::lock_guard hold(fence_lock);
    fences.wait_for_fences(waiter, [this](block& b) { receive(b); }, enough, where);
  }

  /// The same for all of them.
  void wait_for_all_fences(const stream_info* waiter, call_site where) {
    wait_for_fences(waiter, [] { return false; }, where);
  }

  /// Whether idle blocks may still be in use by work queued on its stream.
  [[nodiscard]] bool is_ordered() const noexcept { return kind == memory_kind::device && stream.device >= 0; }

 private:
  block* hand_out(block* b) noexcept {
    if (b == nullptr) return nullptr;
    b->source = source;
    b->share = this;
    b->kind = kind;
    b->device = device;
    b->made_at = latest_point(stream);
    b->begin_life();
    ++live;
    ++served;
    add_used(b->bytes);
    return b;
  }

  void add_used(std::size_t bytes) noexcept {
    const std::size_t now = used + bytes;
    used.set(now);
    peak_used = std::max(peak_used, now);
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
