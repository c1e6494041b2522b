// Sources of memory as a user would write them.
#pragma once

#include <hipbuf/detail/runtime/virtual_memory.hpp>
#include <map>
#include <memory>
#include <mutex>

#include "testing.hpp"

namespace testing {

/// A resource on hipMalloc, whose copies share a record of what is out.
class recording_resource {
 public:
  void* allocate(hipbuf::stream_ref /*s*/, std::size_t bytes, std::size_t /*alignment*/) {
    void* memory = nullptr;
    if (hipMalloc(&memory, bytes) != hipSuccess) {
      (void)hipGetLastError();
      return nullptr;
    }
    const std::lock_guard lock(record_->lock);
    record_->out[memory] = bytes;
    return memory;
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): an empty stream fails the test
  void deallocate(hipbuf::stream_ref s, void* p, std::size_t bytes, std::size_t /*alignment*/) noexcept {
    (void)hipStreamSynchronize(s.native());  // if a test makes this fail, hipFree still waits
    const bool freed = hipFree(p) == hipSuccess;
    (void)hipGetLastError();
    const std::lock_guard lock(record_->lock);
    if (freed && record_->out[p] == bytes) record_->out.erase(p);
  }

  /// The allocations that have not come back, or came back with another size.
  [[nodiscard]] std::size_t outstanding() const {
    const std::lock_guard lock(record_->lock);
    return record_->out.size();
  }

 private:
  struct record {
    std::mutex lock;
    std::map<void*, std::size_t> out;
  };
  std::shared_ptr<record> record_ = std::make_shared<record>();
};

template <class T>
T* raw_allocation(std::size_t n) {
  void* memory = nullptr;
  hipbuf::check(hipMalloc(&memory, n * sizeof(T)));
  return static_cast<T*>(memory);
}

/// Whether the current device's kernels can use `malloc`'s memory, as an MI300A's can.
inline bool reaches_pageable_memory() {
  return hipbuf::detail::device_attribute(hipDeviceAttributePageableMemoryAccess, hipbuf::device::current().id(), {}) !=
         0;
}

/// Whether raw HIP can map a page. An emulator may claim virtual memory, and then fail at that.
inline bool maps_pages() {
#ifdef HIPBUF_DETAIL_VIRTUAL_MEMORY
  constexpr std::size_t page = hipbuf::detail::mapping_bytes;
  const hipMemAllocationProp wanted = hipbuf::detail::address_range::properties(hipbuf::device::current().id());
  const hipMemAccessDesc access{wanted.location, hipMemAccessFlagsProtReadWrite};
  const hipbuf::detail::relaxed_capture relaxed;
  hipDeviceptr_t base{};
  hipMemGenericAllocationHandle_t memory{};
  hipbuf::check(hipMemAddressReserve(&base, page, page, {}, 0));
  hipbuf::check(hipMemCreate(&memory, page, &wanted, 0));
  hipbuf::check(hipMemMap(base, page, 0, memory, 0));
  if (hipMemSetAccess(base, page, &access, 1) != hipSuccess) {
    (void)hipGetLastError();
    return false;  // with the page left as it is, since unmapping it would crash there
  }
  hipbuf::check(hipMemUnmap(base, page));
  hipbuf::check(hipMemRelease(memory));
  hipbuf::check(hipMemAddressFree(base, page));
  return true;
#else
  return false;
#endif
}

/// Whether the device's runtime has that backing.
inline bool has_backing(hipbuf::pool_backing backing) {
  if (message_of<hipbuf::usage_error>([&] { const hipbuf::memory_pool pool({.backing = backing}); })) return false;
  if (backing != hipbuf::pool_backing::virtual_memory || !slow_device) return true;
  static const bool maps = maps_pages();
  return maps;
}

}  // namespace testing
