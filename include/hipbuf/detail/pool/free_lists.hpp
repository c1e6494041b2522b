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
    if (block == nullptr && stack_ != nullptr) {
      unstack();
      block = find(bytes);
    }
    if (block == nullptr) return nullptr;
    unlink(block);
    idle_ -= block->bytes;
    return block;
  }

  /// Every idle block, chained by `next`.
  allocation* take_all() noexcept {
    unstack();
    allocation* all = nullptr;
    while (allocation* const block = take_whole(granule)) block->next = std::exchange(all, block);
    return all;
  }

  void give(allocation* block) noexcept {
    idle_ += block->bytes;
    if (block->bytes < large) return merge(block);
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
    block->previous = nullptr;
    block->next = std::exchange(heads_[c], block);
    if (block->next != nullptr) block->next->previous = block;
    class_maps_[c / classes] |= 1U << c % classes;
    level_map_ |= std::uint64_t{1} << c / classes;
  }

  void unlink(allocation* block) noexcept {
    block->idle = false;
    if (block->next != nullptr) block->next->previous = block->previous;
    if (block->previous != nullptr) return void(block->previous->next = block->next);
    const unsigned c = class_of(block->bytes);
    heads_[c] = block->next;
    if (block->next != nullptr) return;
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

  void unstack() noexcept {
    while (stack_ != nullptr) merge(std::exchange(stack_, stack_->next));
  }

  std::size_t idle_ = 0;
  allocation* stack_ = nullptr;
  allocation* spares_ = nullptr;
  std::uint64_t level_map_ = 0;
  std::uint32_t class_maps_[levels] = {};
  allocation* heads_[levels * classes] = {};
};

}  // namespace hipbuf::detail
