// Remembers which allocation an address was found in. It makes no HIP call.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <hipbuf/detail/memory/allocation.hpp>
#include <utility>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A number of `bits` bits, which differs for addresses that are near or that are aligned alike.
inline std::size_t hash_of(const std::byte* address, unsigned bits = 24) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) * 0x9E3779B97F4A7C15U >> (64U - bits);
}

/// A hash table, whose entries go out of date with their tags. So a free need not touch it. Its owner locks it.
class lookup_cache {
 public:
  /// Starts to fetch what `last_known` will read.
  void prefetch(const std::byte* address) const noexcept {
    if (used_ != 0) __builtin_prefetch(&entries_[hash_of(address) & (entries_.size() - 1)]);
  }

  /// A tag that may be out of date, or an empty one. It does not wait for the record to be fetched.
  [[nodiscard]] view_tag last_known(const std::byte* address) noexcept {
    if (used_ == 0) return {};
    const entry& e = slot_for(address);
    if (e.epoch != epoch_) return {};
    __builtin_prefetch(&e.record->generation, 1);
    return {e.record, e.generation};
  }

  void remember(const std::byte* address, view_tag tag) {
    if (2 * used_ >= entries_.size()) make_room();
    put({address, tag.record, tag.generation, epoch_});
  }

  void clear() noexcept {
    if (std::exchange(used_, 0) != 0 && ++epoch_ == 0) *this = {};
  }

 private:
  struct entry {
    const std::byte* address = nullptr;
    allocation* record = nullptr;
    unsigned generation = 0;
    unsigned epoch = 0;  ///< The slot is vacant unless this is the table's.
  };
  static constexpr std::size_t fewest_slots = 256;
  static constexpr std::size_t most_slots = std::size_t{1} << 19U;

  [[nodiscard]] bool is_valid(const entry& e) const noexcept {
    return e.epoch == epoch_ && is_current({e.record, e.generation});
  }

  entry& slot_for(const std::byte* address) noexcept {
    for (std::size_t i = hash_of(address);; ++i) {
      entry& e = entries_[i & (entries_.size() - 1)];
      if (e.epoch != epoch_ || e.address == address) return e;
    }
  }

  void put(const entry& fresh) noexcept {
    entry& e = slot_for(fresh.address);
    used_ += e.epoch != epoch_ ? 1U : 0U;
    e = fresh;
  }

  /// Leaves the table at most a quarter full: of what is still valid or, if that is too much, of nothing.
  [[gnu::cold]] void make_room() {
    std::size_t valid = 0;
    for (const entry& e : entries_) valid += is_valid(e) ? 1U : 0U;
    std::vector<entry> old(std::clamp(std::bit_ceil(4 * valid), fewest_slots, most_slots));
    old.swap(entries_);
    used_ = 0;
    for (const entry& e : old) {
      if (4 * valid <= most_slots && 4 * used_ < entries_.size() && is_valid(e)) put(e);
    }
  }

  std::vector<entry> entries_;
  std::size_t used_ = 0;
  unsigned epoch_ = 1;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
