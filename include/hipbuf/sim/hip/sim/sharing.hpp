// Hints about managed memory, and device memory that processes share.
#pragma once

#include <fcntl.h>

#include <cstdio>

#include "memory.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// What a hipIpcMemHandle_t holds.
struct shared_block {
  int process;
  int file;
  int device;
  std::size_t size;
};

inline void require_managed(session& s, const void* address, std::size_t size, int device) {
  const auto a = find_allocation(s, address);
  require(a != nullptr && a->type == allocation::kind::managed && size != 0 &&
              size <= a->size - (number(address) - number(a->begin)),
          hipErrorInvalidValue, "the range is not managed memory");
  if (device != hipCpuDeviceId) s.m.device(device);
}

namespace hip {

inline hipError_t hipMemPrefetchAsync(const void* address, std::size_t size, int device, hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) {
    require_managed(s, address, size, device);
    const auto q = resolve(s, on);
    require_uncaptured(s, *q);
    enqueue(s, q, make_work(work::kind::transfer, [a = find_allocation(s, address)](hipError_t) {
              require(!a->freed, hipErrorIllegalAddress, "memory was freed while its prefetch was still queued");
            }));
  });
}

inline hipError_t hipMemAdvise(const void* address, std::size_t size, hipMemoryAdvise /*advice*/, int device) {
  return api(__func__, unsafe, [&](session& s) {
    refuse_even_if_relaxed(s.m);
    require_managed(s, address, size, device);
  });
}

/// Moves the block's pages into a file in memory, which another process opens through /proc.
inline hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* address) {
  return api(__func__, unsafe, [&](session& s) {
    const auto a = find_allocation(s, address);
    require(a != nullptr && a->type == allocation::kind::device, hipErrorInvalidValue,
            "the memory is not from hipMalloc");
    if (a->shared_file < 0) {
      char* const block = a->begin - alignment;
      const std::size_t size = paged_size(a->size);
      const int file = memfd_create("hipbuf", MFD_CLOEXEC);
      void* const copy = ftruncate(file, static_cast<off_t>(size)) == 0
                             ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                             : MAP_FAILED;
      require(copy != MAP_FAILED, hipErrorOutOfMemory);
      std::memcpy(static_cast<char*>(copy) + alignment, a->begin, a->size);
      munmap(copy, size);
      require(mmap(block, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == block, hipErrorOutOfMemory);
      guard_tail(*a, true);
      a->shared_file = file;
    }
    const shared_block shared{getpid(), a->shared_file, this_thread.device, a->size};  // AMD stores the current device
    std::memcpy(&(out(handle) = {}), &shared, sizeof shared);
  });
}

inline hipError_t hipIpcOpenMemHandle(void** result, hipIpcMemHandle_t handle, unsigned flags) {
  return api(__func__, unsafe, [&](session& s) {
    shared_block shared{};
    std::memcpy(&shared, &handle, sizeof shared);
    require(flags == hipIpcMemLazyEnablePeerAccess);
    require(shared.process != getpid(), hipErrorInvalidContext, "a process cannot open its own handle");
    char path[64];
    (void)std::snprintf(path, sizeof path, "/proc/%d/fd/%d", shared.process, shared.file);
    const int file = open(path, O_RDWR | O_CLOEXEC);
    require(file >= 0, hipErrorInvalidHandle, "the memory, or the process that shared it, is gone");
    void* const block = mmap(nullptr, paged_size(shared.size), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    require(block != MAP_FAILED, hipErrorInvalidHandle);
    char* const begin = static_cast<char*>(block) + alignment;
    s.m.allocations[number(begin)] =
        std::make_shared<allocation>(allocation{begin, shared.size, this_thread.device, allocation::kind::imported});
    out(result) = begin;
  });
}

inline hipError_t hipIpcCloseMemHandle(void* address) {
  return api(__func__, releases | blocks | unsafe, [&](session& s) {
    const auto a = allocation_to_free(s, address);
    require(a->type == allocation::kind::imported, hipErrorInvalidValue, "the memory is not from hipIpcOpenMemHandle");
    wait_and_release(s, *a);
  });
}

}  // namespace hip

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
