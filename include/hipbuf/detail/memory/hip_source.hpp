// The source of plain buffers: one call of hipMalloc, hipHostMalloc or hipMallocManaged for each.
#pragma once

#include <hipbuf/detail/memory/hip_calls.hpp>
#include <hipbuf/detail/memory/pinned_index.hpp>
#include <hipbuf/detail/memory/record_store.hpp>
#include <hipbuf/detail/memory/shortage.hpp>
#include <hipbuf/detail/memory/users.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class hip_source final : public memory_source {
 public:
  hip_source(memory_kind kind, const char* name) noexcept
      : memory_source({.name = name, .free_waits_for_device = true, .is_hip_malloc = kind == memory_kind::device}),
        kind_(kind) {}

  allocation* do_allocate(std::size_t bytes, const request& asked) override {
    const device_scope scope(asked.device, asked.where);
    spare_record<> record = make_record(*this, kind_, asked.device, nullptr, bytes);
    record->base = allocate_or_throw(bytes, asked);
    try {
      if (kind_ == memory_kind::pinned) pinned_.add(*record);
    } catch (...) {
      hip_free(kind_, record->base);
      throw;
    }
    return record.release();
  }

  void do_deallocate(allocation& record) noexcept override {
    if (record.has_users) wait_for_uncovered_users(record);
    const device_scope scope(record.device);
    if (kind_ == memory_kind::pinned) pinned_.remove(record);
    hip_free(kind_, record.base);
    record_store::give_back(&record);
  }

 private:
  [[nodiscard]] std::byte* allocate_or_throw(std::size_t bytes, const request& asked) const {
    shortage lack(kind_, asked.device, bytes, asked.where, asked.optional);
    do {
      if (std::byte* const memory = try_hip_allocate(kind_, bytes, asked.where)) return memory;
    } while (lack.relieve());
    memory_caches* const caches = active_caches;
    lack.refuse(caches != nullptr ? dispatch<&memory_caches::describe>(*caches, kind_, asked.device) : std::string());
  }

  memory_kind kind_;
  pinned_index& pinned_ = pinned_memory();
};

HIPBUF_DETAIL_SHARED inline memory_source& plain_source(memory_kind kind) {
  static auto* const sources = new hip_source[3]{{memory_kind::pinned, "pinned buffer"},
                                                 {memory_kind::device, "device buffer"},
                                                 {memory_kind::managed, "managed buffer"}};
  return sources[kind == memory_kind::pinned ? 0 : kind == memory_kind::device ? 1 : 2];
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
