// HIP's calls that allocate and free.
#pragma once

#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/exit_watch.hpp>
#include <hipbuf/detail/runtime/process.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Pinned memory is usable from every device, and by kernels, which is how strided sections reach it.
inline constexpr unsigned pinned_flags = hipHostMallocPortable | hipHostMallocMapped;

/// Memory on the current device, or null if there is not enough.
inline std::byte* try_hip_allocate(memory_kind kind, std::size_t bytes, call_site where) {
  void* memory = nullptr;
  const bool plain = kind == memory_kind::device;
  const bool pinned = kind == memory_kind::pinned;
  const relaxed_capture relaxed(where);
  const hipError_t status = plain    ? hipMalloc(&memory, bytes)
                            : pinned ? hipHostMalloc(&memory, bytes, pinned_flags)
                                     : hipMallocManaged(&memory, bytes, hipMemAttachGlobal);
  if (status == hipErrorOutOfMemory) {
    (void)hipGetLastError();
    return nullptr;
  }
  if (is_refused_by_capture(status)) {
    fail<usage_error>(where, "this runtime cannot allocate %s memory while a stream is being captured",
                      plain    ? "device"
                      : pinned ? "pinned"
                               : "managed");
  }
  check_call(status, plain ? "hipMalloc" : pinned ? "hipHostMalloc" : "hipMallocManaged", where);
  watch_for_exit();
  return static_cast<std::byte*>(memory);
}

/// Frees memory of the current device, which waits for all the work on that device.
inline void hip_free(memory_kind kind, void* memory) noexcept {
  const relaxed_capture relaxed;
  if (kind == memory_kind::pinned) return report_call(hipHostFree(memory), "hipHostFree");
  report_call(hipFree(memory), "hipFree");
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
