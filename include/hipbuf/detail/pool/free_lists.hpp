// The idle blocks of one stream, with splitting and merging in constant time. It makes no HIP call.
#pragma once

#include <algorithm>
#include <cstdint>
#include <hipbuf/detail/pool/size_index.hpp>
#include <initializer_list>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Where to look for a block.
enum class search : std::uint8_t {
  own_tier,  ///< And not in a large block that is out of all proportion.
  upwards,   ///< In that tier and those above.
  anywhere,  ///< Missing nothing, and not in constant time.

};

/// A block is its own record, linked to the neighbours that it may merge with.
class free_lists {
 public:
  /// Blocks of this size or more that are freed in a run of equal sizes stay unmerged, and come back last in, first
  /// out.
  static constexpr std::size_t large = mebibyte;

  free_lists() = default;
  free_lists(const free_lists&) = delete;
  free_lists& operator=(const free_lists&) = delete;
  ~free_lists() { return_spares(); }

  /// An idle block of exactly `bytes`, a positive multiple of the granule, or null.
  /// @throws std::bad_alloc, with nothing changed.
  [[gnu::always_inline]] block* take(std::size_t bytes, search where) {
    if (bytes <= binned_ && bins_[bytes / granule].count != 0) {
      size_bin& bin = bins_[bytes / granule];
      idle_ -= bytes;
      --bin.count;
      return std::exchange(bin.top, bin.top->next);
    }
    if (stacked_bytes_ == bytes) {
      idle_ -= bytes;
      if (stack_->next == nullptr) stacked_bytes_ = 0;
      return std::exchange(stack_, stack_->next);
    }
    reserve_spare();
    const bool nothing_to_unstack = bytes < large && (where == search::own_tier || stack_ == nullptr);
    block* b = nothing_to_unstack ? indices_[tier_of(bytes)].find(bytes) : nullptr;
    if (b != nullptr) {
      remove(*b);
    } else {
      b = take_whole(bytes, where);
    }
    if (b != nullptr && b->bytes != bytes) put(split(*b, bytes));
    return b;
  }

  /// The same from the start of the largest block of its tier that is at most four times as large.
  block* take_to_grow(std::size_t bytes) {
    reserve_spare();
    merge_all();
    block* found = nullptr;
    indices_[tier_of(bytes)].each_from_largest([&](block& b) {
      if (b.bytes >= bytes && b.bytes / 4 <= bytes) found = &b;
      return found == nullptr && b.bytes >= bytes;
    });
    if (found == nullptr) return nullptr;
    remove(*found);
    if (found->bytes != bytes) put(split(*found, bytes));
    return found;
  }

  /// An idle block of at least `bytes`, not split, or null.
  [[gnu::noinline]] block* take_whole(std::size_t bytes, search where) noexcept {
    if (bytes >= large || (stack_ != nullptr && stack_->tier != tiers - 1 && where != search::own_tier)) unstack();
    block* b = find(bytes, where);
    if (b == nullptr) {
      merge_all();
      b = find(bytes, where);
    }
    if (b != nullptr) remove(*b);
    return b;
  }

  void give(block* b) noexcept {
    idle_ += b->bytes;
    if (b->bytes <= binned_ && bins_[b->bytes / granule].count < bin_depth()) {
      size_bin& bin = bins_[b->bytes / granule];
      ++bin.count;
      b->next = std::exchange(bin.top, b);
      return;
    }
    if (b->bytes < large) {
      if (splits_ < many_blocks) return merge(b);
      binned_ = std::clamp(static_cast<std::size_t>(splits_), binned_, most_binned);
      return merge_later(b);
    }
    if (stacked_bytes_ != b->bytes) unstack();
    stacked_bytes_ = b->bytes;
    b->next = std::exchange(stack_, b);
  }

  /// Lengthens a block that was taken by `more` bytes of the idle block above it, if that has them.
  /// @throws std::bad_alloc, with nothing changed.
  bool extend(block& b, std::size_t more) {
    if (idle_above(b) < more) return false;
    reserve_spare();
    block& next = *b.above;
    remove(next);
    if (next.bytes != more) put(split(next, more));
    absorb_above(b);
    return true;
  }

  [[nodiscard]] std::size_t idle_above(const block& b) noexcept {
    merge_all();
    return b.above != nullptr && b.above->idle != 0 ? b.above->bytes : 0;
  }

  /// Calls `visit` for the idle blocks of each tier, the largest first, until it gives false. It may remove that block.
  template <class Visit>
  void each_from_largest(Visit visit) {
    merge_all();
    for (unsigned t = tiers; t-- > 0;) indices_[t].each_from_largest(visit);
  }

  /// Every idle block, chained by `next`.
  block* take_all() noexcept {
    block* all = nullptr;
    each_from_largest([&](block& b) {
      remove(b);
      b.next = std::exchange(all, &b);
      return true;
    });
    return all;
  }

  /// Takes a block that is in a list of its size.
  [[gnu::always_inline]] void remove(block& b) noexcept {
    unlink(&b);
    idle_ -= b.bytes;
  }

  /// Makes sure that the next `split` cannot fail.
  void reserve_spare() {
    if (spares_ == nullptr) spares_ = take_block();
  }

  void add_spare(block& record) noexcept { record.next = std::exchange(spares_, &record); }

  /// Shortens a block that was taken to `bytes`, and gives the rest, which is taken too.
  block& split(block& b, std::size_t bytes) noexcept {
    block& rest = *std::exchange(spares_, spares_->next);
    ++splits_;
    rest.base = b.base + bytes;
    rest.bytes = b.bytes - bytes;
    rest.tier = b.tier;
    rest.below = &b;
    rest.above = b.above;
    if (rest.above != nullptr) rest.above->below = &rest;
    b.above = &rest;
    b.bytes = bytes;
    return rest;
  }

  /// Makes neighbours of two blocks that a border parted.
  void join(block& low, block& high) noexcept {
    low.above = &high;
    high.below = &low;
    if (low.idle == 0 || high.idle == 0) return;
    unlink(&high);
    merge(&high);
  }

  /// Does the merging that was put off.
  void merge_all() noexcept {
    unstack();
    for (std::size_t units = 1; units <= binned_ / granule; ++units) {
      for (size_bin& bin = bins_[units]; bin.count != 0; --bin.count) merge(std::exchange(bin.top, bin.top->next));
    }
    binned_ = least_binned;
    for (block*& b : pending_) {
      if (b != nullptr) merge(std::exchange(b, nullptr));
    }
  }

  void return_spares() noexcept {
    while (spares_ != nullptr) record_store::give_back(std::exchange(spares_, spares_->next));
  }

  [[nodiscard]] std::size_t idle_bytes() const noexcept { return idle_; }
  /// Those in chunks that are wholly idle, as far as blocks are merged.
  [[nodiscard]] std::size_t whole_chunk_bytes() const noexcept { return whole_; }

 private:
  /// Some freed blocks of each small size stay unmerged too, until no other block will do. The more blocks there are,
  /// the more a merge waits for their records and the less these bytes matter, so the limit grows by a byte a block.
  static constexpr std::size_t least_binned = 4 * kibibyte;
  static constexpr std::size_t most_binned = 32 * kibibyte;
  struct size_bin {
    block* top = nullptr;
    std::size_t count = 0;
  };
  /// With this many blocks, their records no longer stay in the cache.
  static constexpr std::ptrdiff_t many_blocks = 2048;
  /// A large block is out of proportion if it is this many times the request.
  static constexpr std::size_t oversize = 32;

  /// How many of each size: from 8 to 64.
  [[nodiscard]] std::size_t bin_depth() const noexcept { return binned_ / 512; }

  [[nodiscard, gnu::always_inline]] block* find(std::size_t bytes, search where) const noexcept {
    const unsigned own = tier_of(bytes);
    if (where == search::own_tier) {
      block* const b = indices_[own].find(bytes);
      return own == tiers - 1 && b != nullptr && b->bytes / oversize > bytes ? nullptr : b;
    }
    block* b = nullptr;
    for (unsigned t = own; b == nullptr && t < tiers; ++t) b = indices_[t].find(bytes);
    for (unsigned t = 0; b == nullptr && where == search::anywhere && t < tiers; ++t) b = indices_[t].find_tight(bytes);
    return b;
  }

  /// Makes a block idle that has no idle neighbour.
  void put(block& b) noexcept {
    idle_ += b.bytes;
    link(&b);
  }

  [[gnu::always_inline]] void link(block* b) noexcept {
    b->idle = 1;
    whole_ += b->bytes * std::size_t{b->is_whole_chunk()};
    indices_[b->tier].insert(b);
  }

  [[gnu::always_inline]] void unlink(block* b) noexcept {
    b->idle = 0;
    whole_ -= b->bytes * std::size_t{b->is_whole_chunk()};
    indices_[b->tier].remove(b);
  }

  void absorb_above(block& low) noexcept {
    block* const high = low.above;
    low.bytes += high->bytes;
    low.above = high->above;
    if (low.above != nullptr) low.above->below = &low;
    high->next = std::exchange(spares_, high);
    --splits_;
  }

  void merge(block* b) noexcept {
    if (b->above != nullptr && b->above->idle != 0) {
      unlink(b->above);
      absorb_above(*b);
    }
    if (b->below != nullptr && b->below->idle != 0) {
      b = b->below;
      unlink(b);
      absorb_above(*b);
    }
    link(b);
  }

  /// Merges a block two frees later. Until then, the records that merging will touch are on their way to the cache:
  /// first its neighbours, and then theirs.
  void merge_later(block* b) noexcept {
    __builtin_prefetch(hot_line(b->below), 1);
    __builtin_prefetch(hot_line(b->above), 1);
    if (pending_[1] != nullptr) merge(pending_[1]);
    pending_[1] = std::exchange(pending_[0], b);
    if (pending_[1] == nullptr) return;
    for (const block* neighbour : {pending_[1]->below, pending_[1]->above}) {
      if (neighbour == nullptr || neighbour->idle == 0) continue;
      __builtin_prefetch(hot_line(neighbour->previous), 1);
      __builtin_prefetch(hot_line(neighbour->next), 1);
      __builtin_prefetch(hot_line(neighbour->above), 1);
    }
  }

  void unstack() noexcept {
    while (stack_ != nullptr) merge(std::exchange(stack_, stack_->next));
    stacked_bytes_ = 0;
  }

  std::size_t idle_ = 0;
  std::size_t whole_ = 0;
  std::ptrdiff_t splits_ = 0;  ///< Less merges, so about the number of blocks.
  block* pending_[2] = {};
  block* stack_ = nullptr;
  std::size_t stacked_bytes_ = 0;  ///< The size of each block there.
  block* spares_ = nullptr;
  std::size_t binned_ = least_binned;  ///< The largest size that a bin may hold.
  size_bin bins_[most_binned / granule + 1];
  size_index indices_[tiers];
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
