// The device that threads start on.
#pragma once

#include <atomic>
#include <hipbuf/detail/runtime/process.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

HIPBUF_DETAIL_SHARED inline constinit std::atomic<int> default_device{0};

/// The default that this thread was last put on, as HIP puts it on 0. Negative once it has chosen for itself.
HIPBUF_DETAIL_SHARED inline constinit thread_local int followed_default = 0;

/// Moves the thread, which is on `current`, to a default that it has yet to hear of. Being on another device than it
/// was put on, it has chosen by raw HIP.
inline hipError_t follow_default_device(int& current) noexcept {
  const int wanted = default_device.load(std::memory_order_relaxed);
  if (followed_default == wanted || followed_default < 0) return hipSuccess;
  if (current != followed_default) {
    followed_default = -1;
    return hipSuccess;
  }
  const hipError_t status = hipSetDevice(wanted);
  if (status == hipSuccess) current = followed_default = wanted;
  return status;
}

inline hipError_t query_current_device(int& current) noexcept {
  const hipError_t status = hipGetDevice(&current);
  return status != hipSuccess ? status : follow_default_device(current);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
