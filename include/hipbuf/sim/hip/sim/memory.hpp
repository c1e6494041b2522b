// Allocating, freeing and identifying memory.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "scheduler.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// Blocks start this far past a multiple of twice as much, so they have the promised alignment and no more.
inline constexpr std::size_t alignment = 256;

/// A block has its pages of the heap to itself, so that they can be shared with another process.
inline constexpr std::size_t page = 4096;

constexpr std::size_t paged_size(std::size_t size) noexcept { return (alignment + size + page - 1) / page * page; }

extern "C" [[gnu::weak]] void __asan_poison_memory_region(const volatile void*, std::size_t);    // NOLINT
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, std::size_t);  // NOLINT

/// Has AddressSanitizer, if it is there, guard the rest of a block's last page.
inline void guard_tail(const allocation& a, bool on) noexcept {
  const auto call = on ? &__asan_poison_memory_region : &__asan_unpoison_memory_region;
  if (call != nullptr) call(a.begin + a.size, paged_size(a.size) - alignment - a.size);
}

inline std::uintptr_t number(const void* address) noexcept { return reinterpret_cast<std::uintptr_t>(address); }

/// The allocation that holds `address`, or null for pageable memory.
inline std::shared_ptr<allocation> find_allocation(session& s, const void* address) {
  auto next = s.m.allocations.upper_bound(number(address));
  if (next == s.m.allocations.begin()) return nullptr;
  --next;
  return number(address) - next->first < next->second->size ? next->second : nullptr;
}

/// How far, up to about `wanted`, mappings follow each other from `address` on.
inline std::size_t mapped_bytes(session& s, const void* address, std::size_t wanted) {
  const char* end = static_cast<const char*>(address);
  while (number(end) - number(address) < wanted) {
    const auto a = find_allocation(s, end);
    if (a == nullptr || a->type != allocation::kind::mapped) break;
    end = a->begin + a->size;
  }
  return number(end) - number(address);
}

/// Only the ends of a huge block are spoilt, so that its pages cost nothing until they are used.
inline void fill_with_garbage(char* begin, std::size_t size) {
  constexpr std::size_t huge = std::size_t{64} << 20;
  constexpr std::size_t edge = std::size_t{1} << 20;
  std::memset(begin, garbage, size > huge ? edge : size);
  if (size > huge) std::memset(begin + size - edge, garbage, edge);
}

inline void allocate(session& s, void** result, std::size_t size, allocation::kind type, int device,
                     unsigned flags = 0) {
  out(result) = nullptr;
  if (size == 0) return;
  const auto made = std::make_shared<allocation>(allocation{nullptr, size, device, type, flags});
  device_state& d = s.m.device(device);
  constexpr std::size_t host_capacity = std::size_t{1} << 36;
  require(size <= (made->on_host() ? host_capacity : d.available()), hipErrorOutOfMemory);
  void* block = nullptr;
  require(posix_memalign(&block, page, paged_size(size)) == 0, hipErrorOutOfMemory);
  made->begin = static_cast<char*>(block) + alignment;
  made->id = ++s.m.last_allocation_id;
  fill_with_garbage(made->begin, size);
  guard_tail(*made, true);
  s.m.allocations.emplace(number(made->begin), made);
  if (!made->on_host()) d.used += size;
  *result = made->begin;
}

/// The caller holds a reference of its own to `a`.
inline void release(machine& m, allocation& a) {
  if (a.freed) return;
  a.freed = true;
  m.allocations.erase(number(a.begin));
  if (a.type == allocation::kind::registered || a.type == allocation::kind::symbol) return;
  if (a.type == allocation::kind::mapped) {
    (void)mmap(a.begin, a.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
    return;
  }
  char* const block = a.begin - alignment;
  if (a.type == allocation::kind::imported) return void(munmap(block, paged_size(a.size)));
  if (a.shared_file >= 0) {
    (void)mmap(block, paged_size(a.size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    close(a.shared_file);
  }
  if (!a.on_host()) m.device(a.device).used -= a.size;
  std::free(block);
}

inline std::shared_ptr<allocation> allocation_to_free(session& s, const void* address,
                                                      hipError_t otherwise = hipErrorInvalidValue) {
  auto a = find_allocation(s, address);
  require(a != nullptr && a->begin == address && !a->retiring && a->type != allocation::kind::symbol, otherwise,
          "the pointer is not the start of a live allocation");
  return a;
}

/// Waits for the allocating device alone, and as from ROCm 7.0 not even for that if the memory is a pool's.
inline void wait_and_release(session& s, allocation& a) {
  a.retiring = true;
  if (a.type != allocation::kind::pooled) drain_device(s, a.device);
  release(s.m, a);
}

inline void allocate_in_order(session& s, void** result, std::size_t size, int device, hipStream_t on) {
  const auto q = resolve(s, on);
  require(size != 0, hipErrorInvalidValue, "ROCm 5.2 refuses a stream-ordered allocation of 0 bytes");
  require(q->capturing == nullptr, hipErrorNotSupported, "the simulator's graphs cannot own memory");
  require_uncaptured(s, *q);
  const device_state& d = s.m.device(device);
  if (size > d.available()) advance(s, tail(q), false);  // frees that are queued on this stream may be reused
  if (size > d.available() && s.m.tests.null_on_exhaustion) {
    out(result) = nullptr;
  } else {
    allocate(s, result, size, allocation::kind::pooled, device);
  }
}

namespace hip {

inline hipError_t hipMalloc(void** result, std::size_t size) {
  return api(__func__, unsafe,
             [&](session& s) { allocate(s, result, size, allocation::kind::device, this_thread.device); });
}

inline hipError_t hipMallocManaged(void** result, std::size_t size, unsigned flags = hipMemAttachGlobal) {
  return api(__func__, unsafe, [&](session& s) {
    require(size != 0 && (flags == hipMemAttachGlobal || flags == hipMemAttachHost));
    refuse_even_if_relaxed(s.m);
    allocate(s, result, size, allocation::kind::managed, this_thread.device, flags);
  });
}

inline hipError_t hipHostMalloc(void** result, std::size_t size, unsigned flags = hipHostMallocDefault) {
  return api(__func__, unsafe, [&](session& s) {
    require(flags <= (hipHostMallocPortable | hipHostMallocMapped));
    allocate(s, result, size, allocation::kind::pinned, this_thread.device, flags);
  });
}

inline hipError_t hipFree(void* address) {
  return api(__func__, releases | blocks | unsafe, [&](session& s) {
    if (address == nullptr) return;
    const auto a = allocation_to_free(s, address);
    require(!a->on_host(), hipErrorInvalidValue, "hipFree was given host memory");
    require(a->type != allocation::kind::mapped && a->type != allocation::kind::imported, hipErrorInvalidValue,
            "hipFree was given a mapping");
    wait_and_release(s, *a);
  });
}

inline hipError_t hipHostFree(void* address) {
  return api(__func__, releases | blocks | unsafe, [&](session& s) {
    if (address == nullptr) return;
    const auto a = allocation_to_free(s, address);
    require(a->type == allocation::kind::pinned, hipErrorInvalidValue, "the memory is not from hipHostMalloc");
    wait_and_release(s, *a);
  });
}

inline hipError_t hipHostRegister(void* address, std::size_t size, unsigned flags) {
  return api(__func__, unsafe, [&](session& s) {
    require(address != nullptr && size != 0 && flags <= (hipHostRegisterPortable | hipHostRegisterMapped));
    const auto holder = find_allocation(s, address);
    require(holder == nullptr || holder->on_host(), hipErrorInvalidValue, "device memory cannot be pinned");
    const auto next = s.m.allocations.upper_bound(number(address));
    require(holder == nullptr && (next == s.m.allocations.end() || next->first - number(address) >= size),
            hipErrorHostMemoryAlreadyRegistered);
    s.m.allocations[number(address)] = std::make_shared<allocation>(
        allocation{static_cast<char*>(address), size, this_thread.device, allocation::kind::registered, flags});
  });
}

inline hipError_t hipHostUnregister(void* address) {
  return api(__func__, releases | blocks | unsafe, [&](session& s) {
    const auto a = allocation_to_free(s, address, hipErrorHostMemoryNotRegistered);
    require(a->type == allocation::kind::registered, hipErrorHostMemoryNotRegistered);
    wait_and_release(s, *a);
  });
}

inline hipError_t hipHostGetDevicePointer(void** result, void* address, unsigned flags) {
  return api(__func__, plain, [&](session& s) {
    const auto a = find_allocation(s, address);
    require(a != nullptr && a->on_host() && flags == 0);
    out(result) = address;
  });
}

inline hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address) {
  return api(__func__, passive, [&](session& s) {
    const auto a = find_allocation(s, address);
    if (a == nullptr && s.m.tests.runtime.pageable_is_unregistered) {
      out(attributes) = {hipMemoryTypeUnregistered, -2, nullptr, nullptr, 0, 0};
      return;
    }
    if (a == nullptr) {  // as on NVIDIA, and on AMD before 6.0
      s.status = hipErrorInvalidValue;
      return;
    }
    void* const same = const_cast<void*>(address);
    const auto type = a->on_device() ? hipMemoryTypeDevice : a->on_host() ? hipMemoryTypeHost : hipMemoryTypeManaged;
    const bool unmapped = a->type == allocation::kind::registered && s.m.tests.runtime.registered_is_unmapped;
    out(attributes) = {type,
                       a->outside_hip ? 0 : a->device,
                       unmapped ? reinterpret_cast<void*>(~number(address)) : same,
                       a->on_device() ? nullptr : same,
                       type == hipMemoryTypeManaged,
                       a->flags};
  });
}

inline hipError_t hipPointerGetAttribute(void* result, hipPointer_attribute /*buffer_id*/, hipDeviceptr_t address) {
  return api(__func__, passive, [&](session& s) {
    const auto a = find_allocation(s, address);
    require(a != nullptr);
    out(static_cast<unsigned long long*>(result)) = a->id != 0 ? a->id : number(a->begin);
  });
}

/// AMD describes all memory from outside HIP as one allocation that spans the address space.
inline hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, std::size_t* size, hipDeviceptr_t address) {
  return api(__func__, passive, [&](session& s) {
    const auto a = find_allocation(s, address);
    require(a != nullptr, hipErrorNotFound, "the address is in no allocation");
    out(base) = a->outside_hip ? nullptr : a->begin;
    out(size) = a->outside_hip ? SIZE_MAX : a->size;
  });
}

inline hipError_t hipMemGetInfo(std::size_t* available, std::size_t* total) {
  return api(__func__, plain, [&](session& s) {
    out(available) = s.m.device(this_thread.device).available();
    out(total) = s.m.device(this_thread.device).capacity;
  });
}

inline hipError_t hipDeviceTotalMem(std::size_t* total, int device) {
  return api(__func__, passive, [&](session& s) { out(total) = s.m.device(device).capacity; });
}

inline hipError_t hipMallocAsync(void** result, std::size_t size, hipStream_t on) {
  return api(__func__, plain, [&](session& s) { allocate_in_order(s, result, size, resolve(s, on)->device, on); });
}

inline hipError_t hipMallocFromPoolAsync(void** result, std::size_t size, hipMemPool_t from, hipStream_t on) {
  return api(__func__, plain, [&](session& s) {
    allocate_in_order(s, result, size, s.m.pools.at(from)->device, on);
    if (const auto made = find_allocation(s, *result)) made->guests = s.m.pools.at(from)->guests;
  });
}

inline hipError_t hipFreeAsync(void* address, hipStream_t on) {
  return api(__func__, releases, [&](session& s) {
    const auto a = allocation_to_free(s, address);
    const auto q = resolve(s, on);
    require(a->type == allocation::kind::pooled, hipErrorInvalidValue, "the memory is not from a pool");
    require(q->capturing == nullptr, hipErrorNotSupported, "the simulator's graphs cannot own memory");
    require(implied_capture(s, *s.m.device(q->device).null_stream) == nullptr, hipErrorStreamCaptureUnsupported,
            "AMD's runtime frees nothing in stream order while an ordinary stream is being captured");
    enqueue(s, q, make_work(work::kind::transfer, [a](hipError_t) { release(the_machine(), *a); }));
    a->retiring = true;
  });
}

// A pool keeps no idle memory, so its threshold and trimming change nothing.

inline hipError_t hipMemPoolCreate(hipMemPool_t* handle, const hipMemPoolProps* properties) {
  return api(__func__, unsafe, [&](session& s) {
    require(properties != nullptr && properties->allocType == hipMemAllocationTypePinned &&
            properties->location.type == hipMemLocationTypeDevice);
    refuse_even_if_relaxed(s.m);
    s.m.device(properties->location.id).touched = true;
    s.m.pools.add(handle, {properties->location.id});
  });
}

inline hipError_t hipMemPoolDestroy(hipMemPool_t handle) {
  return api(__func__, releases | unsafe, [&](session& s) {
    refuse_even_if_relaxed(s.m);
    s.m.pools.remove(handle);
  });
}

inline hipError_t hipMemPoolSetAccess(hipMemPool_t handle, const hipMemAccessDesc* access, std::size_t count) {
  return api(__func__, unsafe, [&](session& s) {
    require(access != nullptr && count == 1);
    s.m.device(access->location.id);
    *s.m.pools.at(handle)->guests |= std::uint64_t{1} << access->location.id;
  });
}

/// The handle is good for hipMemPoolSetAttribute alone.
inline hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t* handle, int device) {
  return api(__func__, plain, [&](session& s) { out(handle) = reinterpret_cast<hipMemPool_t>(&s.m.device(device)); });
}

inline hipError_t hipMemPoolSetAttribute(hipMemPool_t handle, hipMemPoolAttr /*attribute*/, void* value) {
  return api(__func__, plain, [&](session& s) {
    bool is_default = false;
    for (auto& d : s.m.devices) is_default = is_default || handle == reinterpret_cast<hipMemPool_t>(&d);
    require((is_default || s.m.pools.at(handle) != nullptr) && value != nullptr);
  });
}

inline hipError_t hipMemPoolTrimTo(hipMemPool_t handle, std::size_t /*bytes_to_keep*/) {
  return api(__func__, unsafe, [&](session& s) { (void)s.m.pools.at(handle); });
}

template <class T>
hipError_t hipMalloc(T** result, std::size_t size) {
  return hipMalloc(reinterpret_cast<void**>(result), size);
}

template <class T>
hipError_t hipMallocManaged(T** result, std::size_t size, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged(reinterpret_cast<void**>(result), size, flags);
}

template <class T>
hipError_t hipHostMalloc(T** result, std::size_t size, unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc(reinterpret_cast<void**>(result), size, flags);
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
