// Finds a stream's arena in a pool, with no lock.
#pragma once

#include <hipbuf/detail/pool/arena.hpp>
#include <hipbuf/detail/runtime/plug_ins.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A stream's link to its arena in one pool. It is reused once that pool is closed and empty.
template <class Pool>
struct arena_slot final : stream_attachment {
  std::atomic<Pool*> pool{nullptr};  ///< The arena keeps it alive, so the address cannot recur.
  arena* share = nullptr;

  arena_slot() noexcept {
    close = [](stream_attachment* self) noexcept {
      const std::unique_ptr<arena_slot> slot(static_cast<arena_slot*>(self));
      slot->pool.load()->detach(*slot->share);
    };
  }
};

template <class Pool>
arena* find_arena(const Pool& pool, const stream_state& state) noexcept {
  for (stream_attachment* a = state.attachments.load(std::memory_order_acquire); a != nullptr; a = a->next) {
    const auto* const slot = static_cast<arena_slot<Pool>*>(a);
    if (slot->pool.load(std::memory_order_acquire) == &pool) return slot->share;
  }
  return nullptr;
}

/// The arena of a stream of ours, which is made if there is none. A pool calls its upstream, which may come here, with
/// its own lock held. So no pool's lock is taken under the stream's.
template <class Pool>
[[gnu::noinline]] arena& arena_of(Pool& pool, const stream_info& s) {
  if (arena* const found = find_arena(pool, *s.state)) return *found;
  stay_loaded_for(s);
  auto fresh = std::make_unique<arena_slot<Pool>>();
  arena& share = pool.open_arena(s);
  std::unique_lock lock(s.state->attach_lock);
  if (arena* const found = find_arena(pool, *s.state)) {  // another thread was first
    lock.unlock();
    pool.detach(share);
    return *found;
  }
  for (stream_attachment* a = s.state->attachments; a != nullptr; a = a->next) {
    auto* const slot = static_cast<arena_slot<Pool>*>(a);
    if (!slot->pool.load()->is_closed_and_empty()) continue;
    Pool* const closed = slot->pool.exchange(nullptr);
    arena* const left = std::exchange(slot->share, &share);
    slot->pool = &pool;
    lock.unlock();
    closed->detach(*left);
    return share;
  }
  fresh->share = &share;
  fresh->pool = &pool;
  fresh->next = s.state->attachments;
  s.state->attachments = fresh.release();
  return share;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
