// Finds allocations by an address inside them.
#pragma once

#include <hipbuf/detail/memory/allocation.hpp>
#include <map>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Records in the order of their addresses. Where one lies inside another, an address in both finds the inner one.
/// Its owner locks it.
class address_index {
  using table = std::map<const std::byte*, allocation*>;

 public:
  /// The first that shares a byte with the range, or null.
  [[nodiscard]] allocation* find(const std::byte* begin, const std::byte* end) const noexcept {
    return find_at(records_.upper_bound(begin), begin, end);
  }
  [[nodiscard]] allocation* find(const std::byte* address) const noexcept { return find(address, address + 1); }

  /// Does nothing if a record with the same base is there.
  void insert(allocation& record) { insert_at(records_.upper_bound(record.base), record); }

  /// False, with nothing done, if it shares a byte with another.
  bool insert_apart(allocation& record) {
    const auto above = records_.upper_bound(record.base);
    if (find_at(above, record.base, record.end()) != nullptr) return false;
    insert_at(above, record);
    return true;
  }

  void erase(const allocation& record) noexcept {
    const auto found = records_.find(record.base);
    if (found != records_.end() && found->second == &record) spare_ = records_.extract(found);
  }

  [[nodiscard]] bool empty() const noexcept { return records_.empty(); }
  [[nodiscard]] table::const_iterator begin() const noexcept { return records_.begin(); }
  [[nodiscard]] table::const_iterator end() const noexcept { return records_.end(); }

 private:
  allocation* find_at(table::const_iterator above, const std::byte* begin, const std::byte* end) const noexcept {
    if (auto below = above; above != records_.begin() && begin < (--below)->second->end()) return below->second;
    return above != records_.end() && above->first < end ? above->second : nullptr;
  }

  void insert_at(table::const_iterator above, allocation& record) {
    if (spare_.empty()) return void(records_.insert(above, {record.base, &record}));
    spare_.key() = record.base;
    spare_.mapped() = &record;
    records_.insert(above, std::move(spare_));
  }

  table records_;
  table::node_type spare_;  ///< Spares a buffer that comes and goes a call of malloc.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
