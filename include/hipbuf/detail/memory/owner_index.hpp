// Lists the library's memory by address, so that a raw pointer or a plain range leads to its owner.
#pragma once

#include <algorithm>
#include <hipbuf/detail/base/relaxed_count.hpp>
#include <hipbuf/detail/memory/address_index.hpp>
#include <hipbuf/detail/memory/lookup_cache.hpp>
#include <hipbuf/detail/memory/operation.hpp>
#include <mutex>
#include <span>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// What is known of an address.
struct found_owner {
  view_tag tag;       ///< Empty if no owner holds it.
  bool idle = false;  ///< It is in a chunk of the library's, so it is nobody else's either.
};

/// No address outside these has ever been listed, which rules out most words that are not pointers.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<std::uintptr_t> lowest_listed{UINTPTR_MAX};
HIPBUF_DETAIL_SHARED inline constinit std::atomic<std::uintptr_t> highest_listed{0};

inline bool may_be_listed(std::uintptr_t word) noexcept {
  return word >= lowest_listed.load(std::memory_order_relaxed) && word < highest_listed.load(std::memory_order_relaxed);
}

/// Memory may lie inside other memory, if a resource got it from the library. A source that must allocate in constant
/// time lists only its chunks.
class owner_index {
 public:
  /// False if part of it is listed already.
  bool add_apart(allocation& record) {
    const std::lock_guard lock(lock_);
    return insert_apart(levels_[0], record);
  }

  void add(allocation& record) {
    const std::lock_guard lock(lock_);
    for (std::size_t depth = 0; !insert_apart(levels_[depth], record); ++depth) {
      cache_.clear();
      if (depth + 1 == levels_.size()) levels_.emplace_back();
    }
  }

  void remove(const allocation& record) noexcept {
    const std::lock_guard lock(lock_);
    for (address_index& level : levels_) level.erase(record);
    changes_ += 1;
  }

  /// While this stays the same, so do the answers of `find`. It takes no lock.
  [[nodiscard]] std::size_t changes() const noexcept { return changes_; }

  /// The first memory that shares a byte with the range, or null. Of nested ones it is the innermost.
  allocation* find(const std::byte* begin, const std::byte* end) {
    const std::lock_guard lock(lock_);
    allocation* found = levels_[0].find(begin, end);
    for (std::size_t depth = 1; found != nullptr && depth < levels_.size(); ++depth) {
      allocation* const inner = levels_[depth].find(begin, std::min<const std::byte*>(end, found->end()));
      if (inner != nullptr) found = inner;
    }
    return found;
  }

  /// The innermost owner of that byte.
  found_owner owner_at(const std::byte* address) {
    std::unique_lock lock(lock_);
    if (const view_tag known = cache_.last_known(address); is_current(known)) return {known};
    allocation* const record = smallest_around(address, address + 1, true);
    if (record == nullptr) return {};
    view_tag tag = record->tag();
    if (record->is_chunk) {
      memory_source& source = *record->source;
      handle keep = source.share();
      lock.unlock();  // a source lists its chunks under its own lock
      tag = keep ? source.part_at(address) : view_tag();
      keep.reset();
      if (tag.record == nullptr) return {{}, true};
      lock.lock();
    }
    if (tag.record != nullptr) cache_.remember(address, tag);
    return {tag};
  }

  /// Gives each bare pointer the owner that it had last, if any. Their waits for memory overlap.
  void recall(std::span<access> arguments) noexcept {
    const std::lock_guard lock(lock_);
    for (const access& a : arguments) {
      if (a.bare_pointer) cache_.prefetch(a.memory.data);
    }
    for (access& a : arguments) {
      const view_tag known = a.bare_pointer ? cache_.last_known(a.memory.data) : view_tag();
      a.record = known.record;
      a.generation = known.generation;
    }
  }

  /// The innermost listed owner of all of the range, or an empty tag.
  view_tag owner_around(const std::byte* begin, const std::byte* end) {
    const std::lock_guard lock(lock_);
    allocation* const record = smallest_around(begin, end, false);
    return record != nullptr ? record->tag() : view_tag();
  }

 private:
  bool insert_apart(address_index& level, allocation& record) {
    if (!level.insert_apart(record)) return false;
    changes_ += 1;
    const auto begin = reinterpret_cast<std::uintptr_t>(record.base);
    for (std::uintptr_t low = lowest_listed; begin < low && !lowest_listed.compare_exchange_weak(low, begin);) {
    }
    const std::uintptr_t end = begin + record.bytes;
    for (std::uintptr_t high = highest_listed; end > high && !highest_listed.compare_exchange_weak(high, end);) {
    }
    return true;
  }

  allocation* smallest_around(const std::byte* begin, const std::byte* end, bool chunks_too) const noexcept {
    allocation* best = nullptr;
    for (const address_index& level : levels_) {
      allocation* const each = level.find(begin);
      if (each == nullptr || each->end() < end || (each->is_chunk && !chunks_too)) continue;
      if (best == nullptr || each->bytes <= best->bytes) best = each;
    }
    return best;
  }

  spin_lock lock_;
  relaxed_count changes_;
  std::vector<address_index> levels_ = std::vector<address_index>(1);  ///< Each lies inside the one before.
  lookup_cache cache_;
};

/// Pinned memory has its own index, so that a copy of pageable memory searches no more than that.
HIPBUF_DETAIL_SHARED inline owner_index& owners_of(memory_kind kind) {
  static auto* const indices = new owner_index[2];
  return indices[kind == memory_kind::pinned ? 0 : 1];
}

inline owner_index& pinned_memory() { return owners_of(memory_kind::pinned); }

/// The owner of memory of any kind that has that byte.
inline view_tag owner_at(const std::byte* address) {
  if (!may_be_listed(reinterpret_cast<std::uintptr_t>(address))) return {};
  const view_tag tag = owners_of(memory_kind::device).owner_at(address).tag;
  return tag.record != nullptr ? tag : pinned_memory().owner_at(address).tag;
}

/// Comes first in the free of listed memory. Afterwards no other thread adds to its users.
inline void unlist(allocation& record) noexcept {
  record.end_life();
  owners_of(record.kind).remove(record);
  record.wait_for_visitors();
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
