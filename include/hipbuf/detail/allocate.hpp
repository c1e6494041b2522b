// Getting memory from the runtime and giving it back, for plain buffers and for the chunks of pools.
#pragma once

#include <hipbuf/detail/operation.hpp>

namespace hipbuf::detail {

/// Pinned memory is usable from every device, and by kernels, which is how strided sections reach it.
inline constexpr unsigned pinned_flags = hipHostMallocPortable | hipHostMallocMapped;

/// Memory on the current device, or null if there is not enough.
[[gnu::noinline]] inline std::byte* try_allocate(memory_kind kind, std::size_t bytes, call_site where) {
  void* memory = nullptr;
  const bool plain = kind == memory_kind::device;
  const bool pinned = kind == memory_kind::pinned;
  const hipError_t status = plain    ? hipMalloc(&memory, bytes)
                            : pinned ? hipHostMalloc(&memory, bytes, pinned_flags)
                                     : hipMallocManaged(&memory, bytes, hipMemAttachGlobal);
  if (status == hipErrorOutOfMemory) {
    (void)hipGetLastError();
    return nullptr;
  }
  check_call(status, plain ? "hipMalloc" : pinned ? "hipHostMalloc" : "hipMallocManaged", where);
  watch_for_exit();
  return static_cast<std::byte*>(memory);
}

/// Frees memory of the current device, which waits for all the work on that device.
[[gnu::noinline]] inline void deallocate(memory_kind kind, void* memory) noexcept {
  if (kind == memory_kind::pinned) return report_call(hipHostFree(memory), "hipHostFree");
  report_call(hipFree(memory), "hipFree");
}

/// Has the library's caches give back what they hold idle.
inline void make_room(memory_kind kind, int device) {
  if (kind == memory_kind::managed) kind = memory_kind::device;
  for (service* s = the_runtime().services; s != nullptr; s = s->next) s->make_room(kind, device);
}

/// The start of the message for an allocation that failed on the current device.
[[gnu::cold, gnu::noinline]] inline std::string shortage_text(memory_kind kind, int device, std::size_t bytes) {
  if (kind == memory_kind::pinned) return format("out of pinned host memory: asked for %s", byte_text(bytes).text);
  std::size_t free = 0;
  std::size_t total = 0;
  if (hipMemGetInfo(&free, &total) != hipSuccess) {
    (void)hipGetLastError();
    return format("out of memory on device %d: asked for %s", device, byte_text(bytes).text);
  }
  return format("out of memory on device %d: asked for %s; %s free of %s", device, byte_text(bytes).text,
                byte_text(free).text, byte_text(total).text);
}

using spare_record = scoped<allocation, return_record>;

[[gnu::noinline]] inline allocation* allocate_plain(memory_kind kind, int device, std::size_t bytes, call_site where) {
  const device_scope scope(device, where);
  spare_record record(take_record());
  record->bytes = bytes;
  record->kind = kind;
  record->device = static_cast<std::uint8_t>(device);
  record->base = try_allocate(kind, bytes, where);
  if (record->base == nullptr) {
    make_room(kind, device);
    record->base = try_allocate(kind, bytes, where);
  }
  if (record->base == nullptr) {
    pool_directory* const pools = the_runtime().pools;
    fail<out_of_memory>(where, "%s%s", shortage_text(kind, device, bytes).c_str(),
                        pools != nullptr ? pools->holdings(kind, device).c_str() : "");
  }
  try {
    if (kind == memory_kind::pinned) list_pinned(*record);
  } catch (...) {
    deallocate(kind, record->base);
    throw;
  }
  return record.release();
}

/// Waits for the users that the runtime would not: freeing waits for the allocating device alone, and unpinning for
/// nothing.
[[gnu::noinline]] inline void await_strangers(const allocation& record) noexcept {
  for (const stream_info& s : record.users) {
    if (s.closed() || (s.device == record.device && !record.borrowed)) continue;
    try {
      s.foreign() ? synchronize_device(s.device, {}) : synchronize_stream(s, {});
    } catch (...) {
      report_current_exception();
      const device_scope scope(s.device);
      (void)hipDeviceSynchronize();
    }
  }
}

[[gnu::noinline]] inline void release_plain(allocation& record) noexcept {
  if (record.has_users) await_strangers(record);
  const device_scope scope(record.device);
  if (record.kind == memory_kind::pinned) unlist_pinned(record);
  if (record.borrowed) {
    report_call(hipHostUnregister(record.base), "hipHostUnregister");
  } else {
    deallocate(record.kind, record.base);
  }
  return_record(&record);
}

/// Frees an owner's memory, however it was allocated.
inline void release(allocation& record, call_site where = {}) noexcept {
  const runtime& rt = *record.owner;
  if (observer* const w = rt.watcher.load(std::memory_order_acquire)) w->freeing(record, where);
  expire(record);
  if (rt.gone.load(std::memory_order_relaxed)) return;
  record.source != nullptr ? record.source->release(record) : release_plain(record);
}

[[gnu::cold, gnu::noinline]] inline placement place_with_room(allocation* record, const request& asked, observer* w) {
  const std::size_t guard = w != nullptr ? observer::guard_bytes : 0;
  const std::size_t past = (reinterpret_cast<std::uintptr_t>(record->base) + guard) % asked.alignment;
  const placement result{record->base + guard + (past == 0 ? 0 : asked.alignment - past), record};
  try {
    if (w != nullptr) w->allocated(result, asked);
  } catch (...) {
    release(*record);
    throw;
  }
  return result;
}

/// Calls `get` with the bytes that a request needs, alignment and guard zones included, and places its elements.
template <class Get>
placement place(const request& asked, observer* w, Get get) {
  const std::size_t padding = asked.alignment > base_alignment ? asked.alignment - base_alignment : 0;
  const std::size_t room = asked.bytes == 0 ? 0 : padding + (w != nullptr ? 2 * observer::guard_bytes : 0);
  allocation* const record = get(asked.bytes + room);
  if (record == nullptr) return {};
  return room == 0 ? placement{record->base, record} : place_with_room(record, asked, w);
}

}  // namespace hipbuf::detail
