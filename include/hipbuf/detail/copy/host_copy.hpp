// The host's leg of a staged copy.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hipbuf/detail/base/release.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// memcpy for bytes that this core will not read again. On x86 they go past its cache, which spares reading the old
/// ones first, and spares the device fetching them from a dozen cores. memcpy does that only for far longer copies.
inline void copy_past_cache(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  std::size_t done = 0;
#if defined(__x86_64__) && !defined(__HIP_DEVICE_COMPILE__) && !defined(__CUDA_ARCH__) && \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // which cannot see into assembly
  constexpr std::size_t line = 64;
  done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, done);
  for (; done + line <= bytes; done += line) {  // the header of the intrinsics is slow to compile
    asm volatile(
        "movdqu (%1), %%xmm0; movdqu 16(%1), %%xmm1; movdqu 32(%1), %%xmm2; movdqu 48(%1), %%xmm3;"
        "movntdq %%xmm0, (%0); movntdq %%xmm1, 16(%0); movntdq %%xmm2, 32(%0); movntdq %%xmm3, 48(%0)"
        :
        : "r"(to + done), "r"(from + done)
        : "memory", "xmm0", "xmm1", "xmm2", "xmm3");
  }
  asm volatile("sfence" ::: "memory");
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
