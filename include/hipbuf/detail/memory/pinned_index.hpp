// Lists the library's pinned memory, so that a plain host range inside it is tracked too.
#pragma once

#include <algorithm>
#include <hipbuf/detail/memory/address_index.hpp>
#include <mutex>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class pinned_index {
 public:
  /// The first memory that shares a byte with the range, or null. Of nested ones it is the innermost.
  [[gnu::noinline]] allocation* find(const std::byte* begin, const std::byte* end) {
    const std::lock_guard lock(lock_);
    allocation* found = records_.find(begin, end);
    for (const address_index& level : nested_) {
      allocation* const inner =
          found != nullptr ? level.find(begin, std::min<const std::byte*>(end, found->end())) : nullptr;
      if (inner != nullptr) found = inner;
    }
    return found;
  }

  /// False if part of it is listed already.
  [[gnu::noinline]] bool add(allocation& record) {
    const std::lock_guard lock(lock_);
    if (records_.find(record.base, record.end()) != nullptr) return false;
    records_.insert(record);
    return true;
  }

  /// For a part of a larger allocation, which is listed too if a resource got it from the library.
  [[gnu::noinline]] void add_block(allocation& record) {
    const std::lock_guard lock(lock_);
    address_index* level = &records_;
    for (std::size_t depth = 0; level->find(record.base, record.end()) != nullptr; ++depth) {
      level = depth < nested_.size() ? &nested_[depth] : &nested_.emplace_back();
    }
    level->insert(record);
  }

  [[gnu::noinline]] void remove(const allocation& record) noexcept {
    const std::lock_guard lock(lock_);
    records_.erase(record);
    for (address_index& level : nested_) level.erase(record);
  }

 private:
  std::mutex lock_;
  address_index records_;
  std::vector<address_index> nested_;  ///< Each has records that lie inside those of the one before.
};

HIPBUF_DETAIL_SHARED inline pinned_index& pinned_memory() {
  static auto* const index = new pinned_index;
  return *index;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
