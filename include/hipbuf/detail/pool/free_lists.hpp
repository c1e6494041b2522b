// The idle blocks of one stream, with splitting and merging in constant time. It makes no HIP call.
#pragma once

#include <hipbuf/detail/registry.hpp>
#include <hipbuf/detail/sizes.hpp>

namespace hipbuf::detail {

/// Two-level segregated fit: a list for each of 32 size classes in every power of two, and bitmaps of the lists that
/// hold something. A block is its own record, linked to the neighbours that it may merge with.
class free_lists {
 public:
  static constexpr std::size_t granule = base_alignment;
  /// Blocks of this size or more that are freed in a run of equal sizes stay unmerged, and come back last in, first
  /// out.
  static constexpr std::size_t large = mebibyte;

  free_lists() = default;
  free_lists(const free_lists&) = delete;
  free_lists& operator=(const free_lists&) = delete;
  ~free_lists() { return_spares(); }

  /// An idle block of exactly `bytes`, a multiple of the granule, or null.
  /// @throws std::bad_alloc, with nothing changed.
  allocation* take(std::size_t bytes) {
    if (bytes >= large && stack_ != nullptr && stack_->bytes == bytes) {
      idle_ -= bytes;
      return std::exchange(stack_, stack_->next);
    }
    if (spares_ == nullptr) spares_ = take_record();
    allocation* const block = take_whole(bytes);
    if (block == nullptr || block->bytes == bytes) return block;
    allocation* const rest = std::exchange(spares_, spares_->next);
    ++splits_;
    rest->base = block->base + bytes;
    rest->bytes = block->bytes - bytes;
    rest->below = block;
    rest->above = block->above;
    if (rest->above != nullptr) rest->above->below = rest;
    block->above = rest;
    block->bytes = bytes;
    idle_ += rest->bytes;
    link(rest);
    return block;
  }

  /// An idle block of at least `bytes`, not split, or null.
  allocation* take_whole(std::size_t bytes) noexcept {
    if (bytes >= large) unstack();
    allocation* block = find(bytes);
    if (block == nullptr) {
      unstack();
      merge_pending();
      block = find(bytes);
    }
    if (block == nullptr) return nullptr;
    unlink(block);
    idle_ -= block->bytes;
    return block;
  }

  /// Has the next `take` of `bytes` find a block that fits narrowly, which takes a search through its class.
  void bring_forward(std::size_t bytes) noexcept {
    allocation* block = heads_[class_of(bytes)];
    while (block != nullptr && block->bytes < bytes) block = block->next;
    if (block == nullptr) return;
    unlink(block);
    link(block);
  }

  /// Every idle block, chained by `next`.
  allocation* take_all() noexcept {
    unstack();
    merge_pending();
    allocation* all = nullptr;
    while (allocation* const block = take_whole(granule)) block->next = std::exchange(all, block);
    return all;
  }

  void give(allocation* block) noexcept {
    idle_ += block->bytes;
    if (block->bytes < large) return splits_ < crowd ? merge(block) : merge_later(block);
    if (stack_ != nullptr && stack_->bytes != block->bytes) unstack();
    block->next = std::exchange(stack_, block);
  }

  /// Parts a block that was taken from its neighbours, so that it can go to other lists.
  static void cut_out(allocation& block) noexcept {
    if (block.below != nullptr) std::exchange(block.below, nullptr)->above = nullptr;
    if (block.above != nullptr) std::exchange(block.above, nullptr)->below = nullptr;
  }

  void return_spares() noexcept {
    while (spares_ != nullptr) return_record(std::exchange(spares_, spares_->next));
  }

  [[nodiscard]] std::size_t idle_bytes() const noexcept { return idle_; }

 private:
  static constexpr unsigned class_bits = 5;
  static constexpr unsigned classes = 1U << class_bits;
  static constexpr unsigned levels = 52;
  /// With this many blocks, their records no longer stay in the cache.
  static constexpr std::ptrdiff_t crowd = 2048;

  /// Classes are exact up to 64 granules, and then 32 to each doubling.
  static unsigned class_of(std::size_t bytes) noexcept {
    const std::size_t units = bytes / granule;
    const auto shift = static_cast<unsigned>(63 - __builtin_clzll(units | classes)) - class_bits;
    return shift * classes + static_cast<unsigned>(units >> shift);
  }

  [[nodiscard]] allocation* find(std::size_t bytes) const noexcept {
    const unsigned own = class_of(bytes);
    if (heads_[own] != nullptr && heads_[own]->bytes >= bytes) return heads_[own];
    unsigned level = (own + 1) / classes;
    std::uint32_t candidates = class_maps_[level] & ~0U << (own + 1) % classes;
    if (candidates == 0) {
      const std::uint64_t higher = level_map_ & ~std::uint64_t{1} << level;
      if (higher == 0) return nullptr;
      level = static_cast<unsigned>(__builtin_ctzll(higher));
      candidates = class_maps_[level];
    }
    return heads_[level * classes + static_cast<unsigned>(__builtin_ctz(candidates))];
  }

  void link(allocation* block) noexcept {
    const unsigned c = class_of(block->bytes);
    block->idle = true;
    block->next = std::exchange(heads_[c], block);
    if (block->next != nullptr) block->next->previous = block;
    class_maps_[c / classes] |= 1U << c % classes;
    level_map_ |= std::uint64_t{1} << c / classes;
  }

  void unlink(allocation* block) noexcept {
    block->idle = false;
    const unsigned c = class_of(block->bytes);
    if (heads_[c] != block) {
      block->previous->next = block->next;
      if (block->next != nullptr) block->next->previous = block->previous;
      return;
    }
    heads_[c] = block->next;  // a head's `previous` is never read, which spares waiting for the new one's record
    if (block->next != nullptr) return __builtin_prefetch(block->next, 1);
    class_maps_[c / classes] &= ~(1U << c % classes);
    if (class_maps_[c / classes] == 0) level_map_ &= ~(std::uint64_t{1} << c / classes);
  }

  void merge(allocation* block) noexcept {
    const auto absorb_above = [this](allocation* low) {
      allocation* const high = low->above;
      low->bytes += high->bytes;
      low->above = high->above;
      if (low->above != nullptr) low->above->below = low;
      high->next = std::exchange(spares_, high);
      --splits_;
    };
    if (block->above != nullptr && block->above->idle) {
      unlink(block->above);
      absorb_above(block);
    }
    if (block->below != nullptr && block->below->idle) {
      block = block->below;
      unlink(block);
      absorb_above(block);
    }
    link(block);
  }

  /// Merges a block two frees later. Until then, the records that merging will touch are on their way to the cache:
  /// first its neighbours, and then theirs.
  void merge_later(allocation* block) noexcept {
    __builtin_prefetch(block->below, 1);
    __builtin_prefetch(block->above, 1);
    if (pending_[1] != nullptr) merge(pending_[1]);
    pending_[1] = std::exchange(pending_[0], block);
    if (pending_[1] == nullptr) return;
    for (const allocation* neighbour : {pending_[1]->below, pending_[1]->above}) {
      if (neighbour == nullptr || !neighbour->idle) continue;
      __builtin_prefetch(neighbour->previous, 1);
      __builtin_prefetch(neighbour->next, 1);
      __builtin_prefetch(neighbour->above, 1);
    }
  }

  void merge_pending() noexcept {
    for (allocation*& block : pending_) {
      if (block != nullptr) merge(std::exchange(block, nullptr));
    }
  }

  void unstack() noexcept {
    while (stack_ != nullptr) merge(std::exchange(stack_, stack_->next));
  }

  std::size_t idle_ = 0;
  std::ptrdiff_t splits_ = 0;  ///< Less merges, so about the number of blocks.
  allocation* pending_[2] = {};
  allocation* stack_ = nullptr;
  allocation* spares_ = nullptr;
  std::uint64_t level_map_ = 0;
  std::uint32_t class_maps_[levels] = {};
  allocation* heads_[levels * classes] = {};
};

}  // namespace hipbuf::detail
