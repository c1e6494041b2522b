// Idle blocks by size, found in constant time.
#pragma once

#include <bit>
#include <cstdint>
#include <hipbuf/detail/pool/block.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Two-level segregated fit: a list for each of 32 size classes in every power of two, and bitmaps of the lists that
/// hold something.
class size_index {
 public:
  /// One of the smallest blocks of at least `bytes`, or null. It may miss one that has less than 3% to spare.
  [[nodiscard, gnu::always_inline]] block* find(std::size_t bytes) const noexcept {
    const unsigned own = class_of(bytes);
    if (heads_[own] != nullptr && heads_[own]->bytes >= bytes) return heads_[own];
    const unsigned next_level = (own + 1) / classes;
    const std::uint32_t nearby = class_maps_[next_level] & ~0U << (own + 1) % classes;
    const std::uint64_t some = (level_map_ & ~std::uint64_t{1} << next_level) | std::uint64_t{nearby != 0}
                                                                                    << next_level;
    if (some == 0) return nullptr;
    const auto level = static_cast<unsigned>(std::countr_zero(some));
    const std::uint32_t candidates = nearby | (class_maps_[level] & (0U - unsigned{nearby == 0}));
    return heads_[level * classes + static_cast<unsigned>(std::countr_zero(candidates))];
  }

  /// The same, missing none, which takes a search through a class.
  [[nodiscard]] block* find_tight(std::size_t bytes) const noexcept {
    block* b = heads_[class_of(bytes)];
    while (b != nullptr && b->bytes < bytes) b = b->next;
    return b != nullptr ? b : find(bytes);
  }

  /// Calls `visit` for each block, the largest classes first, until it gives false. It may remove that block.
  template <class Visit>
  void each_from_largest(Visit visit) const {
    for (std::uint64_t some = level_map_; some != 0;) {
      const auto level = static_cast<unsigned>(63 - std::countl_zero(some));
      some &= ~(std::uint64_t{1} << level);
      for (unsigned c = classes; c-- > 0;) {
        for (block* b = heads_[level * classes + c]; b != nullptr;) {
          if (!visit(*std::exchange(b, b->next))) return;
        }
      }
    }
  }

  [[gnu::always_inline]] void insert(block* b) noexcept {
    const unsigned c = class_of(b->bytes);
    b->next = std::exchange(heads_[c], b);
    either(b->next != nullptr, b->next, b)->previous = b;
    class_maps_[c / classes] |= 1U << c % classes;
    level_map_ |= std::uint64_t{1} << c / classes;
  }

  [[gnu::always_inline]] void remove(block* b) noexcept {
    const unsigned c = class_of(b->bytes);
    if (heads_[c] != b) {
      b->previous->next = b->next;
      if (b->next != nullptr) b->next->previous = b->previous;
      return;
    }
    heads_[c] = b->next;  // a head's `previous` is never read, which spares waiting for the new one's record
    __builtin_prefetch(hot_line(b->next), 1);
    class_maps_[c / classes] &= ~(unsigned{b->next == nullptr} << c % classes);
    level_map_ &= ~(std::uint64_t{class_maps_[c / classes] == 0} << c / classes);
  }

 private:
  static constexpr unsigned class_bits = 5;
  static constexpr unsigned classes = 1U << class_bits;
  static constexpr unsigned levels = 52;

  /// Chooses without a branch. Those that cannot be predicted are most of what a pool's step costs.
  static block* either(bool first, block* a, block* b) noexcept {
    block* const both[] = {b, a};
    return both[first ? 1 : 0];
  }

  /// Classes are exact up to 64 granules, and then 32 to each doubling.
  static unsigned class_of(std::size_t bytes) noexcept {
    const std::size_t units = bytes / granule;
    const auto shift = static_cast<unsigned>(63 - std::countl_zero(units | classes)) - class_bits;
    return shift * classes + static_cast<unsigned>(units >> shift);
  }

  std::uint64_t level_map_ = 0;
  std::uint32_t class_maps_[levels] = {};
  block* heads_[levels * classes] = {};
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
