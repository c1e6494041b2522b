// Keeps the records of allocations: spare ones, pinned ones by address, and the streams that use each.
#pragma once

#include <sys/mman.h>

#include <hipbuf/detail/runtime.hpp>
#include <mutex>
#include <new>
#include <vector>

namespace hipbuf::detail {

/// Doubles the number of records, up to a huge page of them at a time. With very many live blocks, a step of a pool
/// costs what it takes to fetch records, so they lie close together.
[[gnu::cold, gnu::noinline]] inline void make_records(runtime& rt) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const std::size_t bytes = rt.record_bytes == 0 ? 4096 : rt.record_bytes < huge_page ? rt.record_bytes : huge_page;
  auto* const slab = static_cast<allocation*>(operator new(bytes, std::align_val_t{bytes}));
  if (bytes == huge_page) (void)madvise(slab, bytes, MADV_HUGEPAGE);
  rt.record_bytes += bytes;
  for (std::size_t i = bytes / sizeof(allocation); i-- > 0;) {
    auto* const record = new (slab + i) allocation;
    record->owner = &rt;
    record->next = rt.spare_records;
    rt.spare_records = record;
  }
}

[[gnu::noinline]] inline allocation* take_record() {
  runtime& rt = the_runtime();
  const std::lock_guard lock(rt.lock);
  if (rt.spare_records == nullptr) make_records(rt);
  allocation* const record = rt.spare_records;
  rt.spare_records = record->next;
  record->source = nullptr;
  record->below = record->above = record->previous = record->next = nullptr;
  record->idle = record->borrowed = false;
  record->mapped = true;
  return record;
}

[[gnu::noinline]] inline void return_record(allocation* record) noexcept {
  record->users.clear();
  record->has_users = false;
  const std::lock_guard lock(record->owner->lock);
  record->next = record->owner->spare_records;
  record->owner->spare_records = record;
}

/// Makes every view of the allocation stale.
inline void expire(allocation& record) noexcept {
  record.generation.store(record.generation.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

/// The index of the first of `records`, which are disjoint and sorted by address, that ends above `address`.
[[gnu::noinline]] inline std::size_t first_above(const std::vector<allocation*>& records,
                                                 const std::byte* address) noexcept {
  std::size_t low = 0;
  for (std::size_t high = records.size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (records[middle]->base + records[middle]->bytes > address) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// The first of such `records` that shares a byte with the range, or null.
inline allocation* find_among(const std::vector<allocation*>& records, const std::byte* begin,
                              const std::byte* end) noexcept {
  const std::size_t i = first_above(records, begin);
  return i < records.size() && records[i]->base < end ? records[i] : nullptr;
}

[[gnu::noinline]] inline void insert_among(std::vector<allocation*>& records, allocation* record) {
  records.insert(records.begin() + static_cast<std::ptrdiff_t>(first_above(records, record->base)), record);
}

[[gnu::noinline]] inline void erase_among(std::vector<allocation*>& records, const allocation* record) noexcept {
  const std::size_t i = first_above(records, record->base);
  if (i < records.size() && records[i] == record) records.erase(records.begin() + static_cast<std::ptrdiff_t>(i));
}

/// Pinned memory of the library that shares a byte with the range, or null.
inline allocation* find_pinned(const std::byte* begin, const std::byte* end) {
  runtime& rt = the_runtime();
  const std::lock_guard lock(rt.lock);
  return find_among(rt.pinned, begin, end);
}

/// Lists pinned memory, so that a plain host range inside it is tracked too. False if part of it is listed already.
[[gnu::noinline]] inline bool list_pinned(allocation& record) {
  const std::lock_guard lock(record.owner->lock);
  if (find_among(record.owner->pinned, record.base, record.base + record.bytes) != nullptr) return false;
  insert_among(record.owner->pinned, &record);
  return true;
}

[[gnu::noinline]] inline void unlist_pinned(allocation& record) noexcept {
  const std::lock_guard lock(record.owner->lock);
  erase_among(record.owner->pinned, &record);
}

[[gnu::noinline]] inline std::vector<stream_info> users_of(allocation& record) {
  const std::lock_guard lock(record.lock);
  return record.users;
}

inline bool has_user(allocation& record, const stream_info& s) noexcept {
  const std::lock_guard lock(record.lock);
  for (const stream_info& user : record.users) {
    if (user == s) return true;
  }
  return false;
}

/// Notes that `s` uses the memory. It takes the place of a closed stream if it can, so the list stays short.
[[gnu::noinline]] inline void add_user(allocation& record, const stream_info& s) {
  const std::lock_guard lock(record.lock);
  stream_info* vacant = nullptr;
  for (stream_info& user : record.users) {
    if (user == s) return;
    if (user.closed()) vacant = &user;
  }
  if (vacant != nullptr) {
    *vacant = s;
  } else {
    record.users.push_back(s);
  }
  record.has_users = true;
}

}  // namespace hipbuf::detail
