// Asking HIP about a device.
#pragma once

#include <atomic>
#include <hipbuf/detail/runtime/process.hpp>
#include <hipbuf/device_limits.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline int device_attribute(hipDeviceAttribute_t which, int device, call_site where) {
  int value = 0;
  check_call(hipDeviceGetAttribute(&value, which, device), "hipDeviceGetAttribute", where);
  return value;
}

inline std::size_t total_memory(int device, call_site where) {
  std::size_t bytes = 0;
  check_call(hipDeviceTotalMem(&bytes, device), "hipDeviceTotalMem", where);
  return bytes;
}

/// A device's limits, which every launch reads, so they are asked for once.
HIPBUF_DETAIL_SHARED inline const device_limits& limits_of(int device, call_site where) {
  static std::atomic<const device_limits*> known[max_devices];
  const device_limits* limits = known[device].load(std::memory_order_acquire);
  if (limits != nullptr) return *limits;
  const auto get = [&](hipDeviceAttribute_t which) {
    return std::size_t{static_cast<unsigned>(device_attribute(which, device, where))};
  };
  auto fresh = std::make_unique<device_limits>(device_limits{
      get(hipDeviceAttributeWarpSize),
      get(hipDeviceAttributeMultiprocessorCount),
      get(hipDeviceAttributeMaxThreadsPerBlock),
      get(hipDeviceAttributeMaxSharedMemoryPerBlock),
      {get(hipDeviceAttributeMaxBlockDimX), get(hipDeviceAttributeMaxBlockDimY), get(hipDeviceAttributeMaxBlockDimZ)},
      {get(hipDeviceAttributeMaxGridDimX), get(hipDeviceAttributeMaxGridDimY), get(hipDeviceAttributeMaxGridDimZ)}});
  return known[device].compare_exchange_strong(limits, fresh.get()) ? *fresh.release() : *limits;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
