// One stream's share of a pool: the fast path, and the tracking of other streams.
#pragma once

#include <hipbuf/detail/pool/fences.hpp>
#include <hipbuf/detail/pool/free_lists.hpp>
#include <memory>

namespace hipbuf::detail {

class pool_core;

/// An idle device block of an arena is free for any work queued on the arena's stream from now on; an idle pinned
/// block is free, full stop. Locks are taken in the order pool, `fence_lock`, `lock`.
struct alignas(64) arena final : ordered_source {
  spin_lock lock;           ///< Guards down to `lists`.
  bool orphaned = false;    ///< Its stream or its pool is gone.
  bool supervised = false;  ///< Frees go through the pool: it is orphaned, or the pool caps its idle bytes.
  bool has_seams = false;   ///< It got blocks from another arena, which may have idle neighbours unknown to them.
  std::size_t live = 0;     ///< Blocks that owners hold.
  std::size_t used = 0;
  std::size_t served = 0;
  free_lists lists;

  std::mutex fence_lock;
  fence_queue fences;

  // Set when the arena is made.
  pool_core* pool = nullptr;
  std::shared_ptr<pool_core> keep;  ///< Null in the pool's common arena, which is a member of the pool.
  stream_info stream;               ///< Empty in the common arena.
  memory_kind kind = memory_kind::device;
  int device = 0;
  bool for_foreign = false;  ///< Its stream is the library's, and stands in for foreign ones.

  // Guarded by the pool's lock.
  bool attached = false;  ///< Its stream still points to it.
  bool robbed = false;    ///< Another stream took an idle block from it.
  bool needy = false;     ///< It then ran short itself.
  std::size_t served_when_seen = 0;

  /// A block from the idle ones, or null.
  allocation* serve(std::size_t bytes) {
    const std::lock_guard hold(lock);
    allocation* const block = lists.take(bytes);
    if (block == nullptr) return nullptr;
    block->source = this;
    block->kind = kind;
    block->device = static_cast<std::uint8_t>(device);
    ++live;
    ++served;
    used += bytes;
    return block;
  }

  /// The same, also if the only block that fits has little to spare. It does not take constant time.
  allocation* serve_narrowly(std::size_t bytes) {
    std::unique_lock hold(lock);
    lists.bring_forward(bytes);
    hold.unlock();
    return serve(bytes);
  }

  /// Adds a block to the idle ones.
  void receive(allocation& block) noexcept {
    const std::lock_guard hold(lock);
    lists.give(&block);
  }

  /// Makes fenced blocks idle, as far as their work is complete.
  void poll(call_site where) {
    const std::lock_guard hold(fence_lock);
    fences.poll([this](allocation& block) { receive(block); }, where);
  }

  /// Makes fenced blocks idle by a wait of `waiter`, or of the host if it is null, until `enough()`.
  template <class Enough>
  void await(const stream_info* waiter, Enough enough, call_site where) {
    const std::lock_guard hold(fence_lock);
    fences.await(waiter, [this](allocation& block) { receive(block); }, enough, where);
  }

  /// Whether idle blocks may still be in use by work queued on its stream.
  [[nodiscard]] bool is_ordered() const noexcept { return kind == memory_kind::device && attached; }

  [[nodiscard]] stream_info home(allocation& /*block*/) override { return stream; }

  void admit(allocation& block, const stream_info& s, call_site where) override {
    if (s == stream || (has_user(block, s) && s.native != hipStreamPerThread)) return;
    if (awaited_stream own(stream); own && kind == memory_kind::device) {
      if (const device_scope scope(device, where); is_capturing(stream, where)) {
        fail<usage_error>(where,
                          "a pooled buffer cannot be first used on another stream while its own is being captured");
      }
      own.precede(s, where);  // first, since another thread that finds `s` listed adds no wait
      note_wait(s, stream);
    }
    add_user(block, s);
  }

  [[nodiscard]] allocation* another(allocation& block, std::size_t bytes, call_site where) override {
    return allocate_like(block, bytes, where);
  }
  void release(allocation& block) noexcept override { take_back(block); }

  // These two need the pool, and are defined after it. Were they the virtual ones, every file would compile it all.
  allocation* allocate_like(allocation& block, std::size_t bytes, call_site where);
  void take_back(allocation& block) noexcept;

  /// Holds back a freed block until the work on it is complete.
  void fence(allocation& block) {
    if (kind == memory_kind::pinned) {
      unlist_pinned(block);
      if (!for_foreign) add_user(block, stream);
    }
    if (!block.has_users) return receive(block);
    const std::lock_guard hold(fence_lock);
    std::unique_lock hold_lists(lock);
    const bool needed_soon = kind == memory_kind::pinned || supervised || lists.idle_bytes() < block.bytes;
    hold_lists.unlock();
    fences.add(block, needed_soon);
  }
};

}  // namespace hipbuf::detail
