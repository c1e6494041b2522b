// HIP's header, and the macros that depend on how a file is compiled.
#pragma once

#if __cplusplus <= 201703L
#error "hipbuf needs C++20: compile with -std=c++20, or link the CMake target hipbuf::hipbuf."
#endif

#if !__has_include(<hip/hip_runtime_api.h>)
#error "hipbuf needs HIP's headers. Install ROCm, or use the simulator: link hipbuf::sim, or add -Iinclude/hipbuf/sim."
#endif

// A plain compiler is told the platform by its build. With no word from it, the platform is ROCm.
#if !defined(__HIP_PLATFORM_AMD__) && !defined(__HIP_PLATFORM_NVIDIA__) && !defined(__NVCC__)
#define __HIP_PLATFORM_AMD__  // NOLINT(bugprone-reserved-identifier)
#endif

// The full header takes three times as long to parse, and only kernels need it.
#if defined(__HIP__) || defined(__CUDACC__)
#include <hip/hip_runtime.h>
#else
// For a plain compiler ROCm defines this away, which breaks GCC 16's <chrono> and <format> if they come later.
#pragma push_macro("__noinline__")
#include <hip/hip_runtime_api.h>
#pragma pop_macro("__noinline__")
#endif

#include <cstddef>
#include <hipbuf/detail/base/release.hpp>

// Marks what exists once in a process, even across libraries built with hidden visibility.
#define HIPBUF_DETAIL_SHARED __attribute__((visibility("default")))

// Marks the functions that a folder's api.hpp declares. Their definitions are inline, in headers that it includes
// unless HIPBUF_COMPILED is defined. Then they come from hipbuf::compiled, whose sources have them all generated.
#ifndef HIPBUF_DETAIL_ENTRY
#define HIPBUF_DETAIL_ENTRY
#endif

// HIPBUF_DETAIL_DEVICE:      this file can hold kernel code, which is marked so.
// HIPBUF_DETAIL_KERNELS:     this file brings the library's own kernels.
// HIPBUF_DETAIL_KERNEL_ONLY: refuses the host at run time, where the compiler cannot.
#if defined(HIPBUF_SIMULATOR)
#define HIPBUF_DETAIL_HOST_DEVICE
#define HIPBUF_DETAIL_DEVICE
#define HIPBUF_DETAIL_KERNEL_ONLY() ::hipbuf::sim::in_kernel() ? void() : ::hipbuf::detail::refuse_host_indexing()
#ifndef HIPBUF_SIM_HOST_ONLY
#define HIPBUF_DETAIL_KERNELS
#endif
#ifndef HIPBUF_CHECK_INDICES
#define HIPBUF_CHECK_INDICES
#endif
#elif defined(__HIP__) || defined(__CUDACC__)
#define HIPBUF_DETAIL_HOST_DEVICE __host__ __device__
#define HIPBUF_DETAIL_DEVICE __device__
#define HIPBUF_DETAIL_KERNEL_ONLY() void()
#define HIPBUF_DETAIL_KERNELS
#else
#define HIPBUF_DETAIL_HOST_DEVICE
#endif
