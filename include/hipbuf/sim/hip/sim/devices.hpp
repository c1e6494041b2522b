// Choosing, describing and resetting devices, and peer access between them.
#pragma once

#include "memory.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

inline hipDeviceProp_t describe(const device_state& d) {
  hipDeviceProp_t p{};
  (void)std::snprintf(p.name, sizeof p.name, "hipbuf simulator");
  (void)std::snprintf(p.gcnArchName, sizeof p.gcnArchName, "%s", architecture);
  p.totalGlobalMem = d.capacity;
  p.sharedMemPerBlock = max_shared_bytes;
  p.memPitch = max_pitch;
  p.warpSize = warpSize;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = p.maxThreadsDim[2] = max_block_threads;
  p.maxGridSize[0] = max_grid_x;
  p.maxGridSize[1] = p.maxGridSize[2] = max_grid_yz;
  p.maxThreadsPerMultiProcessor = 2 * max_block_threads;
  p.regsPerBlock = 65536;
  p.cooperativeLaunch = 1;
  p.major = 9;
  p.multiProcessorCount = multiprocessors;
  p.clockRate = 1'000'000;
  p.managedMemory = p.concurrentManagedAccess = 1;
  return p;
}

inline int attribute_of(const hipDeviceProp_t& p, hipDeviceAttribute_t which) {
  // clang-format off
  switch (which) {
    case hipDeviceAttributeClockRate: return p.clockRate;
    case hipDeviceAttributeComputeCapabilityMajor: return p.major;
    case hipDeviceAttributeComputeCapabilityMinor: return p.minor;
    case hipDeviceAttributeConcurrentManagedAccess: return p.concurrentManagedAccess;
    case hipDeviceAttributeCooperativeLaunch: return p.cooperativeLaunch;
    case hipDeviceAttributeManagedMemory: return p.managedMemory;
    case hipDeviceAttributeMaxBlockDimX: return p.maxThreadsDim[0];
    case hipDeviceAttributeMaxBlockDimY: return p.maxThreadsDim[1];
    case hipDeviceAttributeMaxBlockDimZ: return p.maxThreadsDim[2];
    case hipDeviceAttributeMaxGridDimX: return p.maxGridSize[0];
    case hipDeviceAttributeMaxGridDimY: return p.maxGridSize[1];
    case hipDeviceAttributeMaxGridDimZ: return p.maxGridSize[2];
    case hipDeviceAttributeMaxPitch: return max_pitch;
    case hipDeviceAttributeMaxSharedMemoryPerBlock: return max_shared_bytes;
    case hipDeviceAttributeMaxThreadsPerBlock: return p.maxThreadsPerBlock;
    case hipDeviceAttributeMaxThreadsPerMultiProcessor: return p.maxThreadsPerMultiProcessor;
    case hipDeviceAttributeMemoryPoolsSupported:
    case hipDeviceAttributeVirtualMemoryManagementSupported: return 1;
    case hipDeviceAttributeMultiprocessorCount: return p.multiProcessorCount;
    case hipDeviceAttributeWarpSize: return p.warpSize;
    case hipDeviceAttributePageableMemoryAccess: return the_machine().pageable_access != 0 ? 1 : 0;
  }
  // clang-format on
  throw refusal{hipErrorInvalidValue, nullptr};
}

/// Devices come in islands of four.
inline bool can_reach(session& s, int device, int peer) {
  return &s.m.device(device) != &s.m.device(peer) && device / 4 == peer / 4;
}

inline void set_peer_access(session& s, int peer, bool on) {
  require(can_reach(s, this_thread.device, peer), hipErrorInvalidDevice, "these devices cannot access each other");
  std::uint64_t& peers = s.m.device(this_thread.device).peers;
  const std::uint64_t bit = std::uint64_t{1} << peer;
  require(((peers & bit) != 0) != on, on ? hipErrorPeerAccessAlreadyEnabled : hipErrorPeerAccessNotEnabled);
  peers ^= bit;
}

namespace hip {

inline hipError_t hipInit(unsigned flags) {
  return api(__func__, passive, [&](session&) { require(flags == 0, hipErrorInvalidValue, "hipInit takes no flags"); });
}

inline hipError_t hipGetDeviceCount(int* count) {
  const machine& m = the_machine();
  if (count == nullptr) return conclude({hipErrorInvalidValue, nullptr});
  *count = static_cast<int>(m.devices.size());
  return m.devices.empty() ? conclude(m.no_device) : hipSuccess;
}

inline hipError_t hipGetDevice(int* device) {
  return api(__func__, passive, [&](session&) { out(device) = this_thread.device; });
}

inline hipError_t hipSetDevice(int device) {
  std::uint64_t& earlier = this_thread.earlier_devices;
  const bool goes_back = static_cast<int>(earlier & 0xFF) - 1 == device;
  return api(__func__, goes_back ? passive | releases : passive, [&](session& s) {
    s.m.device(device);
    if (device == this_thread.device) return;
    earlier = goes_back ? earlier >> 8 : earlier << 8 | static_cast<std::uint64_t>(this_thread.device + 1);
    this_thread.device = device;
  });
}

inline hipError_t hipDeviceSynchronize() {
  return api(__func__, blocks | unsafe, [&](session& s) {
    for (const auto& c : s.m.captures) c->invalidated = true;  // on AMD, those of other devices too
    require(s.m.captures.empty(), hipErrorStreamCaptureUnsupported);
    drain_device(s, this_thread.device);
    report_failures(s, this_thread.device, nullptr);
  });
}

inline hipError_t hipDeviceReset() {
  return api(__func__, blocks | unsafe, [&](session& s) {
    const int device = this_thread.device;
    drain_device(s, device);
    take_failures(s, device, nullptr);
    for (auto next = s.m.allocations.begin(); next != s.m.allocations.end();) {
      if (const auto a = (next++)->second; a->device == device) release(s.m, *a);
    }
    s.m.streams.remove_all_on(device);
    s.m.events.remove_all_on(device);
    s.m.pools.remove_all_on(device);
    s.m.graphs.remove_all_on(device);
    s.m.executable_graphs.remove_all_on(device);
    s.m.modules.remove_all_on(device);
    s.m.functions.remove_all_on(device);
    for (device_state& other : s.m.devices) other.peers &= ~(std::uint64_t{1} << device);
    s.m.device(device).peers = 0;
  });
}

inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return api(__func__, passive, [&](session& s) { out(properties) = describe(s.m.device(device)); });
}

inline hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t which, int device) {
  return api(__func__, passive, [&](session& s) {
    const hipDeviceProp_t properties = describe(s.m.device(device));
    const bool about_mapping = which == hipDeviceAttributeVirtualMemoryManagementSupported;
    out(value) = !about_mapping ? attribute_of(properties, which) : s.m.tests.runtime.lacks_virtual_memory ? 0 : 1;
  });
}

inline hipError_t hipDriverGetVersion(int* version) {
  return api(__func__, passive, [&](session&) { out(version) = HIP_VERSION; });
}

inline hipError_t hipRuntimeGetVersion(int* version) {
  return api(__func__, passive,
             [&](session& s) { out(version) = s.m.tests.runtime.unmaps_many ? 71'400'000 : HIP_VERSION; });
}

inline hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) {
  return api(__func__, passive, [&](session& s) { out(can) = can_reach(s, device, peer) ? 1 : 0; });
}

inline hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return api(__func__, plain, [&](session& s) {
    require(flags == 0);
    set_peer_access(s, peer, true);
  });
}

inline hipError_t hipDeviceDisablePeerAccess(int peer) {
  return api(__func__, plain, [&](session& s) { set_peer_access(s, peer, false); });
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
