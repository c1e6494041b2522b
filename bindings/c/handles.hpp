// The objects behind handles. A handle is a slot's number and generation, so no value of it can lead to freed memory.
#pragma once

#include <atomic>
#include <hipbuf/detail/base/spin_lock.hpp>
#include <mutex>
#include <optional>

#include "status.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {

/// `T` has a `noun` for messages, and a `number` that tells its handles from those of other types.
template <class T>
class handle_table {
  struct slot;

 public:
  /// Keeps an object alive for a call, even if another thread destroys its handle meanwhile.
  class use {
   public:
    use() noexcept = default;
    explicit use(slot* s) noexcept : slot_(s) {}
    use(use&& other) noexcept : slot_(std::exchange(other.slot_, nullptr)) {}
    use& operator=(use&& other) noexcept {
      std::swap(slot_, other.slot_);
      return *this;
    }
    [[gnu::always_inline]] ~use() {
      if (slot_ == nullptr) return;
      // The only user of an ended handle has it to itself, since nothing can claim that.
      const auto is_last = [](std::uint64_t state) { return (state & low_half) == one_user; };
      if (is_last(slot_->state.load(std::memory_order_acquire)) ||
          is_last(slot_->state.fetch_sub(one_user, std::memory_order_acq_rel))) {
        recycle(*slot_);
      }
    }

    explicit operator bool() const noexcept { return slot_ != nullptr; }
    T& operator*() const noexcept { return *slot_->object; }  // NOLINT(bugprone-unchecked-optional-access)
    T* operator->() const noexcept { return &**this; }

   private:
    friend handle_table;
    slot* slot_ = nullptr;
  };

  template <class... Arguments>
  static std::uint64_t make(Arguments&&... arguments) {
    slot& s = vacant();
    try {
      s.object.emplace(std::forward<Arguments>(arguments)...);
    } catch (...) {
      recycle(s);
      throw;
    }
    const std::uint64_t generation = s.state.load(std::memory_order_relaxed);
    s.state.store(generation | alive, std::memory_order_release);
    return generation | std::uint64_t{T::number} << index_bits | s.index;
  }

  [[gnu::always_inline]] static use find(std::uint64_t id, call_site where) { return claim(id, one_user, where); }

  static bool has(std::uint64_t id) noexcept {
    const slot* const s = slot_of(id);
    return s != nullptr && is_named_by(id, s->state.load(std::memory_order_relaxed));
  }

  /// Calls `action` with each object that has a handle.
  template <class Action>
  static void for_each(Action action) {
    std::unique_lock lock(lock_);
    const std::uint32_t made = made_;
    lock.unlock();
    for (std::uint32_t i = 0; i < made; ++i) {
      slot& s = chunks_[i / chunk_slots].load()[i % chunk_slots];
      std::uint64_t state = s.state.load(std::memory_order_relaxed);
      while ((state & alive) != 0 &&
             !s.state.compare_exchange_weak(state, state + one_user, std::memory_order_acquire)) {
      }
      if ((state & alive) != 0) action(*use(&s));
    }
  }

  /// Ends the handle. The object goes with the last use, which is usually the result.
  static use remove(std::uint64_t id, call_site where) { return claim(id, one_user - alive, where); }

 private:
  static constexpr unsigned index_bits = 24;
  static constexpr std::uint32_t chunk_slots = 1024;
  static constexpr std::uint64_t alive = 1, one_user = 2, low_half = UINT32_MAX;

  struct slot {
    std::atomic<std::uint64_t> state{0};  ///< The generation in the high half, and below it the users and `alive`.
    std::uint32_t index = 0;
    slot* next = nullptr;
    std::optional<T> object;
  };

  /// Null for a handle of another type, or one that was never made.
  [[gnu::always_inline]] static slot* slot_of(std::uint64_t id) noexcept {
    const std::uint64_t index = id & ((1U << index_bits) - 1);
    slot* const chunk = chunks_[index / chunk_slots].load(std::memory_order_acquire);
    return chunk != nullptr && (id & low_half) >> index_bits == T::number ? &chunk[index % chunk_slots] : nullptr;
  }

  static bool is_named_by(std::uint64_t id, std::uint64_t state) noexcept {
    return (state ^ id) <= low_half && (state & alive) != 0;
  }

  [[gnu::always_inline]] static use claim(std::uint64_t id, std::uint64_t step, call_site where) {
    if (slot* const s = slot_of(id)) {
      for (std::uint64_t state = s->state.load(std::memory_order_relaxed); is_named_by(id, state);) {
        if (s->state.compare_exchange_weak(state, state + step, std::memory_order_acquire)) return use(s);
      }
    }
    refuse(id, where);
  }

  [[noreturn, gnu::cold, gnu::noinline]] static void refuse(std::uint64_t id, call_site where) {
    fail<invalid_handle>(where, id == 0 ? "the %s is null: it was never made, or has been %s" : "the %s has been %s",
                         T::noun, T::ended);
  }

  static slot& vacant() {
    const std::lock_guard lock(lock_);
    if (spare_ != nullptr) return *std::exchange(spare_, spare_->next);
    if (made_ == 1U << index_bits) fail<out_of_memory>({}, "there are too many handles; destroy some");
    std::atomic<slot*>& chunk = chunks_[made_ / chunk_slots];
    if (chunk == nullptr) chunk = new slot[chunk_slots];
    slot& fresh = chunk.load()[made_ % chunk_slots];
    fresh.index = made_++;
    return fresh;
  }

  [[gnu::noinline]] static void recycle(slot& s) noexcept {
    s.object.reset();
    s.state.store((s.state.load(std::memory_order_relaxed) | low_half) + 1, std::memory_order_relaxed);
    const std::lock_guard lock(lock_);
    s.next = std::exchange(spare_, &s);
  }

  static inline constinit std::atomic<slot*> chunks_[(1U << index_bits) / chunk_slots] = {};
  static inline constinit spin_lock lock_;
  static inline constinit slot* spare_ = nullptr;
  static inline constinit std::uint32_t made_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
