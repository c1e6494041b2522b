// Refusing an index or a size, in code that runs on the host and in kernels.
#pragma once

#include <hipbuf/call_site.hpp>
#include <hipbuf/detail/base/failure.hpp>
#include <hipbuf/detail/base/traits.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

#if defined(__AMDGCN__) && defined(HIPBUF_CHECK_INDICES)
// On AMD a trap aborts the process, and loses what printf has left in the buffer of standard output. These calls of
// AMD's device library, which its assert uses, write to standard error.
__device__ size_t begin_message() __asm__("__ockl_fprintf_stderr_begin");
__device__ size_t append_text(size_t message, const char* text, size_t bytes,
                              unsigned last) __asm__("__ockl_fprintf_append_string_n");
__device__ size_t append_numbers(size_t message, unsigned count, size_t, size_t, size_t, size_t, size_t, size_t, size_t,
                                 unsigned last) __asm__("__ockl_fprintf_append_args");

__device__ inline void print_to_stderr(const char* format, size_t a, size_t b, size_t c) {
  size_t bytes = 0;
  while (format[bytes++] != 0) {
  }
  append_numbers(append_text(begin_message(), format, bytes, 0), 3, a, b, c, 0, 0, 0, 0, 1);
  append_text(begin_message(), "\n", 2, 1);
}
#endif

/// Throws bounds_error on the host; in a kernel, prints and stops it. `format` takes up to three %llu or %lld.
HIPBUF_DETAIL_HOST_DEVICE inline void refuse([[maybe_unused]] call_site where, const char* format, size_t a = 0,
                                             size_t b = 0, size_t c = 0) {
#if defined(HIPBUF_DETAIL_FREESTANDING) || defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#if !defined(HIPBUF_CHECK_INDICES)  // printing costs every kernel that holds it registers and a stack
  (void)format, (void)a, (void)b, (void)c;
#elif defined(__AMDGCN__)
  print_to_stderr(format, a, b, c);
#else
  printf(format, a, b, c);
  printf("\n");
#endif
#ifdef __CUDA_ARCH__
  __trap();
#else
  __builtin_trap();
#endif
#else
  throw_bounds_error(where, format, a, b, c);
#endif
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
