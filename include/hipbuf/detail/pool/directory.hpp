// Finds the arena of a pool and a stream, and the pools of the process.
#pragma once

#include <hipbuf/detail/pool/core.hpp>

namespace hipbuf::detail {

/// A stream's link to its arena in one pool. It is reused once that pool is spent.
struct arena_slot final : stream_attachment {
  std::atomic<const pool_core*> pool{nullptr};  ///< The arena keeps it alive, so the address cannot recur.
  arena* share = nullptr;

  void detach() const noexcept { share->pool->detach(*share); }

  arena_slot() noexcept {
    close = [](stream_attachment* self) noexcept { scoped(static_cast<arena_slot*>(self))->detach(); };
  }
};

inline arena* find_arena(const pool_core& pool, const stream_state& state) noexcept {
  for (stream_attachment* a = state.attachments.load(std::memory_order_acquire); a != nullptr; a = a->next) {
    const auto* const slot = static_cast<arena_slot*>(a);
    if (slot->pool.load(std::memory_order_acquire) == &pool) return slot->share;
  }
  return nullptr;
}

[[gnu::noinline]] inline arena& attach_arena(pool_core& pool, const stream_info& s, bool for_foreign) {
  const std::lock_guard lock(s.state->attach_lock);
  if (arena* const found = find_arena(pool, *s.state)) return *found;
  auto fresh = std::make_unique<arena_slot>();
  arena& share = pool.open_arena(s, for_foreign);
  for (stream_attachment* a = s.state->attachments; a != nullptr; a = a->next) {
    auto* const slot = static_cast<arena_slot*>(a);
    if (!slot->share->pool->is_spent()) continue;
    slot->pool = nullptr;
    slot->detach();
    slot->share = &share;
    slot->pool = &pool;
    return share;
  }
  fresh->share = &share;
  fresh->pool = &pool;
  fresh->next = s.state->attachments;
  s.state->attachments = fresh.release();
  return share;
}

inline arena& arena_of(pool_core& pool, const stream_info& s, bool for_foreign = false) {
  arena* const found = find_arena(pool, *s.state);
  return found != nullptr ? *found : attach_arena(pool, s, for_foreign);
}

/// A block in the order of `user`. If that is not the arena's own stream, it is tracked like any second stream.
[[gnu::noinline]] inline allocation* allocate_tracked(arena& a, std::size_t bytes, const stream_info& user,
                                                      call_site where) {
  allocation* const block = a.pool->allocate(a, bytes, where);
  try {
    if (a.kind == memory_kind::pinned) list_pinned(*block);
    a.admit(*block, user, where);
  } catch (...) {
    a.release(*block);
    throw;
  }
  return block;
}

inline allocation* allocate_pooled(pool_core& pool, std::size_t bytes, const stream_info& s, call_site where);

/// The source of an empty pooled buffer. It has no memory, and remembers the stream and the pool for a resize.
class empty_block final : public ordered_source {
 public:
  empty_block(std::shared_ptr<pool_core> pool, const stream_info& s) noexcept : pool_(std::move(pool)), stream_(s) {}

  [[nodiscard]] stream_info home(allocation& /*block*/) override { return stream_; }
  void admit(allocation& /*block*/, const stream_info& /*s*/, call_site /*where*/) override {}
  [[nodiscard]] allocation* another(allocation& /*block*/, std::size_t bytes, call_site where) override {
    return pool_->retired || stream_.closed() ? nullptr : allocate_pooled(*pool_, bytes, stream_, where);
  }
  void release(allocation& block) noexcept override {
    return_record(&block);
    delete this;
  }

 private:
  std::shared_ptr<pool_core> pool_;
  stream_info stream_;
};

[[gnu::noinline]] inline allocation* allocate_unusual(pool_core& pool, std::size_t bytes, const stream_info& s,
                                                      call_site where) {
  if (s.device != pool.settings.device) {
    fail<usage_error>(where, "the stream is on device %d and the pool on device %d", s.device, pool.settings.device);
  }
  if (!s.foreign() && bytes != 0) return allocate_tracked(arena_of(pool, s), bytes, s, where);
  if (bytes == 0) {
    spare_record block(take_record());
    block->source = new empty_block(pool.shared_from_this(), s);
    block->base = nullptr;
    block->bytes = 0;
    return block.release();
  }
  // Raw handles recur, so nothing is kept for a foreign stream: its blocks come from a stream of the library's.
  if (const device_scope scope(s.device, where); is_capturing(s, where)) {
    fail<usage_error>(where, "a pool cannot allocate on a foreign stream that is being captured");
  }
  return allocate_tracked(arena_of(pool, helper_stream(s.device, where), true), bytes, s, where);
}

/// A block of at least `bytes` in the order of an open stream.
inline allocation* allocate_pooled(pool_core& pool, std::size_t bytes, const stream_info& s, call_site where) {
  bytes = (bytes + free_lists::granule - 1) / free_lists::granule * free_lists::granule;
  arena* const a = s.foreign() || bytes == 0 ? nullptr : find_arena(pool, *s.state);
  if (a == nullptr || a->kind != memory_kind::device) return allocate_unusual(pool, bytes, s, where);
  return pool.allocate(*a, bytes, where);
}

inline allocation* arena::allocate_like(allocation& block, std::size_t bytes, call_site where) {
  const std::vector<stream_info> users = for_foreign ? users_of(block) : std::vector{stream};
  if (pool->retired || users.empty() || users.front().closed()) return nullptr;
  return allocate_pooled(*pool, bytes, users.front(), where);
}

inline void arena::take_back(allocation& block) noexcept {
  if (!block.has_users && kind == memory_kind::device) {
    const std::lock_guard hold(lock);
    if (!supervised) {
      --live;
      used -= block.bytes;
      return lists.give(&block);
    }
  }
  or_report([&] { pool->release_slowly(*this, block); });
}

class pool_registry;
HIPBUF_DETAIL_SHARED inline pool_registry& the_pools();

/// All the pools of the process.
class pool_registry final : public service {
 public:
  std::shared_ptr<pool_core> create(const pool_settings& settings) {
    auto pool = std::make_shared<pool_core>(settings);
    const std::lock_guard lock(lock_);
    std::erase_if(all_, [](const auto& each) { return each.expired(); });
    all_.push_back(pool);
    the_runtime().pools = &directory_;
    return pool;
  }

  /// The library's own pool on a device, which lasts as long as the process.
  pool_core& scratch_pool(int device) {
    const std::lock_guard lock(scratch_lock_);
    if (!scratch_[device]) scratch_[device] = create({.device = device, .yields = true});
    return *scratch_[device];
  }

  void make_room(memory_kind kind, int device) override {
    for (const auto& pool : living()) {
      if (pool->settings.yields && pool->settings.kind == kind && pool->settings.device == device) pool->trim(0, {});
    }
  }

  void shut_down() override {
    for (const auto& pool : living()) pool->trim(0, {});
  }

  [[nodiscard]] bool recycles(const std::byte* address) {
    const auto pools = living();
    return std::any_of(pools.begin(), pools.end(), [&](const auto& pool) { return pool->contains(address); });
  }

  [[nodiscard]] std::string holdings(memory_kind kind, int device) {
    pool_figures sum{};
    for (const auto& pool : living()) {
      const bool pinned = kind == memory_kind::pinned;
      if ((pool->settings.kind == memory_kind::pinned) != pinned || (!pinned && pool->settings.device != device))
        continue;
      const pool_figures each = pool->figures();
      sum.used += each.used;
      sum.reserved += each.reserved;
    }
    if (sum.reserved == 0) return {};
    return format(", pools hold %s in use of %s reserved", byte_text(sum.used).text, byte_text(sum.reserved).text);
  }

 private:
  std::vector<std::shared_ptr<pool_core>> living() {
    std::vector<std::shared_ptr<pool_core>> pools;
    const std::lock_guard lock(lock_);
    for (const auto& each : all_) {
      if (auto pool = each.lock()) pools.push_back(std::move(pool));
    }
    return pools;
  }

  pool_directory directory_{[](const std::byte* address) { return the_pools().recycles(address); },
                            [](memory_kind kind, int device) { return the_pools().holdings(kind, device); }};
  std::mutex scratch_lock_;
  std::shared_ptr<pool_core> scratch_[max_devices];
  std::mutex lock_;
  std::vector<std::weak_ptr<pool_core>> all_;
};

HIPBUF_DETAIL_SHARED inline pool_registry& the_pools() {
  static auto* const one = start_service<pool_registry>();
  return *one;
}

}  // namespace hipbuf::detail
