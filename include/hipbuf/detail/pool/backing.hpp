// Where a pool's memory comes from.
#pragma once

#include <algorithm>
#include <atomic>
#include <hipbuf/detail/memory/observer.hpp>
#include <hipbuf/detail/memory/usage_listener.hpp>
#include <hipbuf/detail/pool/arena.hpp>
#include <hipbuf/detail/pool/pool_base.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// What an arena is short of.
struct growth {
  std::size_t least;   ///< A block of this size must fit afterwards.
  std::size_t wanted;  ///< The size of a chunk, if there is room.
  unsigned tier;
};

/// Its pool locks it, and makes the device current.
class backing {
 public:
  backing(const backing&) = delete;
  backing& operator=(const backing&) = delete;
  virtual ~backing() {
    while (has_chunks()) unlist_chunk(chunks_.begin()->first);
  }

  /// Adds idle memory to an arena, valid in the order of `s`. False at the limit, or if there is not enough.
  virtual bool grow(arena& a, const growth& lack, const stream_info& s, call_site where) = 0;
  /// What `grow` would add to the reserved bytes.
  [[nodiscard]] virtual std::size_t cost_of(arena& /*a*/, const growth& lack) { return lack.wanted; }
  /// Adds idle memory above a live block of the arena, until `more` bytes are idle there. False if it cannot.
  virtual bool grow_above(arena& /*a*/, block& /*b*/, std::size_t /*more*/, call_site /*where*/) { return false; }

  /// About how much of an arena's idle memory could go back.
  [[nodiscard]] virtual std::size_t releasable_bytes(arena& a) noexcept = 0;
  /// Takes such blocks from the arena, the largest first, until they add up to `bytes`. They are chained by `next`.
  [[nodiscard]] virtual block* take_releasable(arena& a, std::size_t bytes) = 0;
  /// Gives back one of those, which no work uses.
  virtual void release(arena& a, block& b) = 0;

  /// The lowest block of the chunk that has that address, or null. It stays the same record, whatever splits and
  /// merges.
  [[nodiscard]] block* first_block_of_chunk(const std::byte* address) const noexcept {
    const allocation* const chunk = chunks_.find(address);
    return chunk != nullptr ? static_cast<const block*>(chunk)->above : nullptr;
  }

  /// Safe to read without the lock.
  [[nodiscard]] std::size_t reserved() const noexcept { return reserved_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t peak() const noexcept { return peak_; }
  void reset_peak() noexcept { peak_ = reserved(); }
  /// The bytes that the limit still allows.
  [[nodiscard]] std::size_t room() const noexcept { return limit_ - reserved(); }

 protected:
  /// Memory comes in multiples of `unit`, to which the limit is rounded up.
  explicit backing(const pool_settings& given, std::size_t unit = granule) noexcept
      : settings(given), limit_(round_up(std::min(given.limit, SIZE_MAX - unit), unit)) {}

  /// Lists a chunk that is still one block. The blocks of a pinned pool are listed themselves.
  void list_chunk(block& whole, memory_source& pool) {
    spare_record<block> chunk(take_block());
    chunk->base = whole.base;
    chunk->bytes = whole.bytes;
    chunk->source = &pool;
    chunk->is_chunk = true;
    chunk->above = &whole;
    chunks_.insert(*chunk);
    allocation& listed = *chunk.release();
    if (settings.kind != memory_kind::pinned) owners_of(settings.kind).add(listed);
  }

  /// Undoes that, as far as it was done.
  void unlist_chunk(const std::byte* base) noexcept {
    allocation* const chunk = chunks_.find(base);
    if (chunk == nullptr) return;
    owners_of(settings.kind).remove(*chunk);
    chunks_.erase(*chunk);
    record_store::give_back(chunk);
  }

  [[nodiscard]] bool has_chunks() const noexcept { return !chunks_.empty(); }

  /// Counts new memory, and tells the observer. If that throws, nothing is counted and no work is left on it.
  void note_added(std::byte* base, std::size_t bytes, const stream_info& s, call_site where) {
    try {
      observer* const w = active_observer();
      if (w != nullptr && settings.kind == memory_kind::device) w->cache_grew(base, bytes, s, where);
    } catch (...) {
      wait_ignoring_errors(s);
      throw;
    }
    reserved_ += bytes;
    peak_ = std::max(peak_, reserved());
    tell_listener(as_signed(bytes));
  }

  void note_removed(const std::byte* base, std::size_t bytes) noexcept {
    reserved_ -= bytes;
    if (observer* const w = active_observer()) w->cache_shrank(base, bytes);
    tell_listener(-as_signed(bytes));
  }

  const pool_settings& settings;

 private:
  void tell_listener(std::ptrdiff_t bytes) const noexcept {
    if (usage_listener* const listener = active_listener) listener->reserved(settings.kind, settings.device, bytes);
  }

  address_index chunks_;
  std::size_t limit_;
  std::atomic<std::size_t> reserved_{0};
  std::size_t peak_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
