// Every difference between AMD, NVIDIA and the simulator, and between HIP versions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <hipbuf/detail/base/config.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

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

/// The most rows, or slices, in one pitched copy. Radeon cards copy too many wrongly.
inline constexpr std::size_t max_pitched_rows = on_nvidia ? INT32_MAX - 1 : 65535;

/// AMD reads the stream that an event was recorded on whenever the event is queried or waited for. So that stream
/// must still exist, and must not be being captured.
inline constexpr bool events_read_their_stream = !on_nvidia;

/// ROCm 6.4 makes a table when a stream is first given a priority, by anyone. Exit destroys it, maybe before the
/// program's globals and our handler, and the next stream with a priority then crashes.
inline constexpr bool exit_destroys_priorities = !on_nvidia;

/// To AMD managed memory is the host's, and hipMemcpyAsync waits for any copy within the host.
inline constexpr bool managed_copies_block = !on_nvidia;

/// What every allocation of the runtime is aligned to.
inline constexpr std::size_t base_alignment = 256;

enum class memory_kind : std::uint8_t { pageable, pinned, device, managed };

/// Forgets a status that was an answer and no failure, if the runtime kept it as the thread's last error. If it did
/// not, what is there is the caller's.
inline void forget_expected_status(hipError_t status) noexcept {
  if (!on_nvidia && hipPeekAtLastError() == status) (void)hipGetLastError();
}

inline hipDeviceptr_t driver_address(const void* address) noexcept {
#if defined(__HIP_PLATFORM_NVIDIA__)
  return reinterpret_cast<hipDeviceptr_t>(address);
#else
  return const_cast<void*>(address);
#endif
}

/// Asks the runtime what memory `address` is in, on which device, and whether kernels reach it at that address.
inline hipError_t query_address(const void* address, memory_kind& kind, int& device, bool* mapped = nullptr) noexcept {
  hipPointerAttribute_t attributes{};
  const hipError_t status = hipPointerGetAttributes(&attributes, address);
  kind = memory_kind::pageable;
  if (status == hipErrorInvalidValue) {  // how NVIDIA, and AMD before 6.0, say "pageable"
    forget_expected_status(status);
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

/// Asks whether two addresses, of which the first is pinned, were pinned by the same call.
inline hipError_t query_same_allocation(const void* first, const void* last, bool& same) noexcept {
  unsigned long long ids[2] = {};  // AMD writes the low half
  hipError_t status = hipPointerGetAttribute(&ids[0], HIP_POINTER_ATTRIBUTE_BUFFER_ID, driver_address(first));
  if (status == hipSuccess)
    status = hipPointerGetAttribute(&ids[1], HIP_POINTER_ATTRIBUTE_BUFFER_ID, driver_address(last));
  same = status == hipSuccess && ids[0] == ids[1];
  if (status != hipErrorInvalidValue) return status;
  forget_expected_status(status);
  return hipSuccess;
}

/// Asks whether device memory that is said to be device 0's may be any device's. AMD says that of all memory from
/// HSA or OpenMP offload, which it describes as one allocation that spans the address space.
inline hipError_t query_device_unknown([[maybe_unused]] const void* address, bool& unknown) noexcept {
  unknown = false;
  if constexpr (on_nvidia) return hipSuccess;
  hipDeviceptr_t base{};
  std::size_t bytes = 0;
  const hipError_t status = hipMemGetAddressRange(&base, &bytes, driver_address(address));
  unknown = bytes == SIZE_MAX;
  return status;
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

// HIP 5.7 declares these for NVIDIA only under nvcc, and plain files must have the same definitions as its own.
#if defined(__HIP_PLATFORM_NVIDIA__)
inline hipError_t query_capture(hipStream_t stream, hipStreamCaptureStatus* status) noexcept {
  return hipCUDAErrorTohipError(cudaStreamIsCapturing(stream, status));
}
inline hipError_t query_capture(hipStream_t stream, hipStreamCaptureStatus* status, unsigned long long* id) noexcept {
  return hipCUDAErrorTohipError(cudaStreamGetCaptureInfo(stream, status, id));
}
inline hipError_t exchange_capture_mode(hipStreamCaptureMode* mode) noexcept {
  // Every allocation and free makes two of these, and the driver's is the quicker. It fails until that is started.
  auto in_driver = static_cast<CUstreamCaptureMode>(*mode);
  if (cuThreadExchangeStreamCaptureMode(&in_driver) != CUDA_SUCCESS) {
    return hipCUDAErrorTohipError(cudaThreadExchangeStreamCaptureMode(mode));
  }
  *mode = static_cast<hipStreamCaptureMode>(in_driver);
  return hipSuccess;
}
#else
inline hipError_t query_capture(hipStream_t stream, hipStreamCaptureStatus* status) noexcept {
  return hipStreamIsCapturing(stream, status);
}
inline hipError_t query_capture(hipStream_t stream, hipStreamCaptureStatus* status, unsigned long long* id) noexcept {
  return hipStreamGetCaptureInfo(stream, status, id);
}
inline hipError_t exchange_capture_mode(hipStreamCaptureMode* mode) noexcept {
  return hipThreadExchangeStreamCaptureMode(mode);
}
#endif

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
  // AMD uses these only to count the whole slices in an allocation, and so refuses a copy whose last one is short.
  parameters.dstPtr.xsize = parameters.srcPtr.xsize = 0;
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

/// Asks whether a kernel can be launched now. AMD registers a file's kernels after the constructors of its globals have
/// run, and drops them before the destructors do.
inline hipError_t query_kernel_registered([[maybe_unused]] const void* kernel, bool& registered) noexcept {
  registered = true;
  if constexpr (on_nvidia) return hipSuccess;
  hipFuncAttributes attributes{};
  const hipError_t status = hipFuncGetAttributes(&attributes, kernel);
  if (status != hipErrorInvalidDeviceFunction && status != hipErrorInvalidSymbol) return status;
  registered = false;
  forget_expected_status(status);
  return hipSuccess;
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

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
