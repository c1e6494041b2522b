// Makes and recycles the records of allocations.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/memory/allocation.hpp>
#include <memory>
#include <mutex>
#include <new>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Records that were made together.
struct record_slab {
  const std::byte* first;
  std::size_t bytes;
  const record_slab* next;
};

/// The slabs of all stores, the newest first.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<const record_slab*> record_slabs{nullptr};

/// The room that each record has, of whatever type: two cache lines.
inline constexpr std::size_t record_bytes = 128;

/// Holds spare records of one type. Like them it is never freed.
class record_store {
 public:
  template <class Record>
  Record* take() {
    static_assert(sizeof(Record) <= record_bytes);
    const std::lock_guard lock(lock_);
    if (spares_ == nullptr) grow([](void* room) -> allocation* { return new (room) Record; });
    allocation* const record = spares_;
    spares_ = record->next_spare;
    record->mapped = true;
    record->is_chunk = false;
    return static_cast<Record*>(record);
  }

  static void give_back(allocation* record) noexcept {
    record->users.clear();
    record->set_has_users(false);
    record->end_life();
    record_store& store = *record->store;
    const std::lock_guard lock(store.lock_);
    record->next_spare = store.spares_;
    store.spares_ = record;
  }

 private:
  /// Doubles the number of records, up to a huge page of them at a time. With very many live allocations, making one
  /// costs what it takes to fetch records, so they lie close together.
  [[gnu::cold]] void grow(allocation* (*construct)(void*)) {
    constexpr std::size_t huge_page = 2 * mebibyte;
    const std::size_t bytes = std::clamp(bytes_, 4 * kibibyte, huge_page);
    auto* const room = static_cast<std::byte*>(operator new(bytes, std::align_val_t{bytes}));
    if (bytes == huge_page) (void)madvise(room, bytes, MADV_HUGEPAGE);
    for (std::size_t offset = bytes; offset != 0; offset -= record_bytes) {
      allocation* const record = construct(room + offset - record_bytes);
      record->made_in = &process();
      record->store = this;
      record->next_spare = spares_;
      spares_ = record;
    }
    bytes_ += bytes;
    auto* const slab = new record_slab{room, bytes, record_slabs.load()};
    while (!record_slabs.compare_exchange_weak(slab->next, slab)) {
    }
  }

  std::mutex lock_;
  allocation* spares_ = nullptr;
  std::size_t bytes_ = 0;
};

/// Gives a record back at the end of a scope, unless it is released first.
struct record_returner {
  void operator()(allocation* record) const noexcept { record_store::give_back(record); }
};
template <class Record = allocation>
using spare_record = std::unique_ptr<Record, record_returner>;

/// A record with no members but those of `allocation`.
HIPBUF_DETAIL_SHARED inline allocation* take_record() {
  static auto* const store = new record_store;
  return store->take<allocation>();
}

/// The same, filled in for memory of that source.
inline spare_record<> make_record(memory_source& source, memory_kind kind, int device, std::byte* base,
                                  std::size_t bytes) {
  spare_record<> record(take_record());
  record->source = &source;
  record->kind = kind;
  record->device = static_cast<std::uint8_t>(device);
  record->base = base;
  record->bytes = bytes;
  record->begin_life();
  return record;
}

/// Whether any value at all is the address of a record.
inline bool is_record(const allocation* candidate) noexcept {
  for (const record_slab* slab = record_slabs.load(std::memory_order_acquire); slab != nullptr; slab = slab->next) {
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(candidate) - reinterpret_cast<std::uintptr_t>(slab->first);
    if (offset < slab->bytes) return offset % record_bytes == 0;
  }
  return false;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
