// Every difference between AMD, NVIDIA and the simulator, and between HIP versions.
#pragma once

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
#include <cstdint>
#include <cstdio>

// Marks what exists once in a process, even across libraries built with hidden visibility.
#define HIPBUF_DETAIL_SHARED __attribute__((visibility("default")))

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

namespace hipbuf::detail {

#if defined(__HIP_PLATFORM_NVIDIA__)
inline constexpr bool on_nvidia = true;
#else
inline constexpr bool on_nvidia = false;
#endif

#if defined(HIPBUF_SIMULATOR)
inline constexpr const char* platform_name = "simulator";
#else
inline constexpr const char* platform_name = on_nvidia ? "nvidia" : "amd";
#endif

/// AMD counts the threads along each axis of a grid in 32 bits.
inline constexpr std::uint64_t max_threads_per_axis = on_nvidia ? UINT64_MAX : UINT32_MAX;

/// What every allocation of the runtime is aligned to.
inline constexpr std::size_t base_alignment = 256;

enum class memory_kind : std::uint8_t { pageable, pinned, device, managed };

/// Forgets a status that was an answer and no failure. Only AMD keeps those as the thread's last error.
inline void forget_expected_status() noexcept {
  if constexpr (!on_nvidia) (void)hipGetLastError();
}

/// Asks the runtime what memory `address` is in, on which device, and whether kernels reach it at that address.
inline hipError_t query_address(const void* address, memory_kind& kind, int& device, bool* mapped = nullptr) noexcept {
  hipPointerAttribute_t attributes{};
  const hipError_t status = hipPointerGetAttributes(&attributes, address);
  kind = memory_kind::pageable;
  if (status == hipErrorInvalidValue) {  // how NVIDIA, and AMD before 6.0, say "pageable"
    forget_expected_status();
    return hipSuccess;
  }
  if (status != hipSuccess) return status;
#if HIP_VERSION >= 50500000
  const auto type = attributes.type;
  const bool managed = attributes.isManaged != 0 || type == hipMemoryTypeManaged;
#else
  const auto type = attributes.memoryType;
  const bool managed = attributes.isManaged != 0;
#endif
  if (managed) {
    kind = memory_kind::managed;
  } else if (type == hipMemoryTypeDevice) {
    kind = memory_kind::device;
  } else if (type == hipMemoryTypeHost) {
    kind = memory_kind::pinned;
  }
  device = attributes.device;
  if (mapped != nullptr) *mapped = attributes.devicePointer == address;
  return hipSuccess;
}

/// A thread's current device, to go back to.
class saved_device {
 public:
#if defined(__HIP_PLATFORM_NVIDIA__)
  // A new thread reports device 0 without having touched it, and hipSetDevice(0) would create a context there.
  hipError_t save(int /*current*/) noexcept { return hipCtxGetCurrent(&context_); }
  [[nodiscard]] hipError_t restore() const noexcept { return hipCtxSetCurrent(context_); }

 private:
  hipCtx_t context_{};
#else
  hipError_t save(int current) noexcept {
    id_ = current;
    return hipSuccess;
  }
  [[nodiscard]] hipError_t restore() const noexcept { return hipSetDevice(id_); }

 private:
  int id_ = 0;
#endif
};

/// Lets the calling thread make calls that NVIDIA forwards to its driver, which unlike its runtime needs a context.
inline hipError_t bind_driver(int device) noexcept { return on_nvidia ? hipSetDevice(device) : hipSuccess; }

// HIP 5.7 declares these two for NVIDIA only under nvcc, and plain files must have the same definitions as its own.
#if defined(__HIP_PLATFORM_NVIDIA__)
inline hipError_t query_capture(hipStream_t stream, hipStreamCaptureStatus* status) noexcept {
  return hipCUDAErrorTohipError(cudaStreamIsCapturing(stream, status));
}
inline hipError_t exchange_capture_mode(hipStreamCaptureMode* mode) noexcept {
  return hipCUDAErrorTohipError(cudaThreadExchangeStreamCaptureMode(mode));
}
#else
inline hipError_t query_capture(hipStream_t stream, hipStreamCaptureStatus* status) noexcept {
  return hipStreamIsCapturing(stream, status);
}
inline hipError_t exchange_capture_mode(hipStreamCaptureMode* mode) noexcept {
  return hipThreadExchangeStreamCaptureMode(mode);
}
#endif

inline hipDeviceptr_t driver_address(void* address) noexcept {
#if defined(__HIP_PLATFORM_NVIDIA__)
  return reinterpret_cast<hipDeviceptr_t>(address);
#else
  return address;
#endif
}

/// hipMemcpy3DAsync between pitched pointers, whose parameter block NVIDIA types differently.
inline hipError_t copy_3d(hipPitchedPtr to, hipPitchedPtr from, hipExtent extent, hipMemcpyKind kind,
                          hipStream_t stream) noexcept {
  hipMemcpy3DParms parameters{};
  parameters.dstPtr = to;
  parameters.srcPtr = from;
  parameters.extent = extent;
#if defined(__HIP_PLATFORM_NVIDIA__)
  parameters.kind = hipMemcpyKindToCudaMemcpyKind(kind);
#else
  parameters.kind = kind;
#endif
  return hipMemcpy3DAsync(&parameters, stream);
}

/// Writes the name that compilers know the device by: "gfx90a:sramecc+:xnack-" or "sm_90".
inline void write_architecture(const hipDeviceProp_t& properties, char* text, std::size_t size) noexcept {
#if defined(__HIP_PLATFORM_NVIDIA__)
  (void)std::snprintf(text, size, "sm_%d%d", properties.major, properties.minor);
#else
  (void)std::snprintf(text, size, "%s", properties.gcnArchName);
#endif
}

struct version_parts {
  int major, minor;
};

/// Splits a number from hipDriverGetVersion or hipRuntimeGetVersion, which on NVIDIA is CUDA's.
constexpr version_parts split_version(int number) noexcept {
  if (on_nvidia) return {number / 1000, number % 1000 / 10};
  return {number / 10'000'000, number / 100'000 % 100};
}

template <class... Parameters>
hipError_t launch_kernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                         std::size_t shared_bytes, hipStream_t stream) {
#if defined(HIPBUF_SIMULATOR)  // with no compiler's record of the kernel, it learns the parameters from the type
  return hipLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
#else
  return hipLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, arguments, shared_bytes, stream);
#endif
}

}  // namespace hipbuf::detail
