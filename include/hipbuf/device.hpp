/// @file
/// Devices: choosing one, asking about it, and peer access.
#pragma once

#include <compare>
#include <hipbuf/detail/runtime/api.hpp>
#include <hipbuf/detail/runtime/device_queries.hpp>
#include <hipbuf/detail/runtime/local_rank.hpp>
#include <hipbuf/detail/runtime/peer_table.hpp>
#include <hipbuf/device_limits.hpp>
#include <hipbuf/error.hpp>
#include <hipbuf/shutdown.hpp>
#include <hipbuf/version.hpp>
#include <string>
#include <string_view>

namespace hipbuf::inline HIPBUF_RELEASE {

/// A device's memory, in bytes.
struct memory_info {
  std::size_t free = 0;   ///< Not allocated by any process. What a pool holds idle is not free.
  std::size_t total = 0;  ///< All of it.
};

/// One GPU, by its number among those that the process can see. Every member throws hip_error if the runtime fails.
class device {
 public:
  /// @throws bounds_error if there is no device `id`, and hip_error if there is no GPU at all.
  template <detail::integer I>
  explicit device(I id, call_site where = call_site::here()) : id_(static_cast<int>(id)) {
    const int n = detail::require_devices(where);
    if (const std::size_t asked = detail::count(id, where); asked >= static_cast<std::size_t>(n)) {
      detail::fail<bounds_error>(where, "there is no device %zu: the process sees %d", asked, n);
    }
  }

  /// @cond
  device(detail::from_parts, int id) noexcept : id_(id) {}
  /// @endcond

  /// The number of devices, which is 0 with no GPU or no driver.
  [[nodiscard]] static int count() noexcept {
    hipError_t ignored = hipSuccess;
    return detail::count_devices(ignored);
  }

  /// The calling thread's current device.
  [[nodiscard]] static device current(call_site where = call_site::here()) {
    return {detail::from_parts{}, detail::current_device(where)};
  }

  /// Deals devices out to ranks in turn: device `(rank + offset) % count()`.
  /// @throws bounds_error if either is negative.
  [[nodiscard]] static device for_rank(detail::count rank, detail::count offset = 0) {
    const auto n = static_cast<std::size_t>(detail::require_devices(rank.where));
    return {detail::from_parts{}, static_cast<int>((rank % n + offset % n) % n)};
  }

  /// `for_rank` of the process's rank on its node, as Open MPI, MVAPICH, MPICH, Cray's and HPE's MPI, jsrun, torchrun,
  /// Flux or Slurm gives it. With no rank, it is the only device.
  /// @throws usage_error if the rank is malformed, or there is none and there are several devices.
  [[nodiscard]] static device for_local_rank(call_site where = call_site::here()) {
    const int n = detail::require_devices(where);
    if (const auto rank = detail::local_rank(where)) return for_rank({*rank, where});
    if (n > 1) {
      detail::fail<usage_error>(where,
                                "there are %d devices and no local rank in the environment to choose by; start the "
                                "program with srun, mpirun or flux run, or use device::for_rank",
                                n);
    }
    return {detail::from_parts{}, 0};
  }

  /// The number that HIP knows the device by.
  [[nodiscard]] int id() const noexcept { return id_; }

  /// Makes this the calling thread's current device.
  void make_current(call_site where = call_site::here()) const {
    detail::check_call(hipSetDevice(id_), "hipSetDevice", where);
    detail::followed_default = -1;
  }

  /// Makes this the current device of the calling thread, and of every thread that has not chosen one. Others move at
  /// their next call of the library, such as `device::current()`; until then their raw HIP goes to device 0.
  void make_default(call_site where = call_site::here()) const {
    make_current(where);
    detail::default_device = detail::followed_default = id_;
  }

  /// Waits for all work on the device. It leaves a capture unharmed, unless that is of a non-blocking stream of raw
  /// HIP's, in a program that has never made a `stream_ref` of one.
  void synchronize(call_site where = call_site::here()) const {
    detail::synchronize_device_directly(id_, where);
    detail::raise_faults({.device = id_}, where, true);
  }

  /// The product name.
  [[nodiscard]] std::string name(call_site where = call_site::here()) const { return properties(where).name; }

  /// The name that compilers know it by, such as "gfx90a:sramecc+:xnack-" or "sm_90".
  [[nodiscard]] std::string architecture(call_site where = call_site::here()) const {
    char text[256];
    detail::write_architecture(properties(where), text, sizeof text);
    return text;
  }

  /// The compute capability: 9.0 for sm_90 and gfx90a, 9.4 for gfx942.
  [[nodiscard]] version compute_capability(call_site where = call_site::here()) const {
    return {detail::device_attribute(hipDeviceAttributeComputeCapabilityMajor, id_, where),
            detail::device_attribute(hipDeviceAttributeComputeCapabilityMinor, id_, where)};
  }

  /// What it allows a kernel.
  [[nodiscard]] device_limits limits(call_site where = call_site::here()) const {
    return detail::limits_of(id_, where);
  }

  /// Its free and total memory.
  [[nodiscard]] memory_info memory(call_site where = call_site::here()) const {
    const detail::device_scope scope(id_, where);
    memory_info info;
    detail::check_call(hipMemGetInfo(&info.free, &info.total), "hipMemGetInfo", where);
    return info;
  }

  /// Whether the hardware lets this device's kernels use the memory of `peer`.
  [[nodiscard]] bool can_access_peer(device peer, call_site where = call_site::here()) const {
    int can = 1;
    if (peer != *this) detail::check_call(hipDeviceCanAccessPeer(&can, id_, peer.id_), "hipDeviceCanAccessPeer", where);
    return can != 0;
  }

  /// Lets this device's kernels use the memory of `peer`. Call it even if raw HIP has already done so: HIP cannot
  /// be asked, and `launch` goes by these calls.
  /// @throws usage_error if the hardware cannot.
  void enable_peer_access(device peer, call_site where = call_site::here()) const {
    if (!can_access_peer(peer, where)) {
      detail::fail<usage_error>(where, "device %d cannot access the memory of device %d; copy the data over instead",
                                id_, peer.id_);
    }
    if (peer != *this) detail::peers().set(id_, peer.id_, true, where);
  }

  /// Undoes `enable_peer_access`, if it was called.
  void disable_peer_access(device peer, call_site where = call_site::here()) const {
    if (peer != *this && has_peer_access(peer, where)) detail::peers().set(id_, peer.id_, false, where);
  }

  /// Whether this device's kernels may use the memory of `peer` now.
  [[nodiscard]] bool has_peer_access(device peer, call_site where = call_site::here()) const {
    return peer == *this || detail::peers().reaches(id_, peer.id_, where);
  }

  /// Compares the ids.
  friend std::strong_ordering operator<=>(device a, device b) noexcept { return a.id_ <=> b.id_; }
  /// Compares the ids.
  friend bool operator==(device a, device b) noexcept { return a.id_ == b.id_; }

 private:
  [[nodiscard]] hipDeviceProp_t properties(call_site where) const {
    hipDeviceProp_t result{};
    detail::check_call(hipGetDeviceProperties(&result, id_), "hipGetDeviceProperties", where);
    return result;
  }

  int id_;
};

/// Makes a device current until the end of the scope, then goes back to the one before, whatever was made current
/// in between.
class [[nodiscard]] device_guard {
 public:
  /// @throws hip_error if the runtime cannot switch.
  explicit device_guard(device d, call_site where = call_site::here()) {
    detail::check_call(saved_.save(detail::current_device(where)), "saving the current device", where);
    followed_ = detail::followed_default;
    d.make_current(where);
  }
  device_guard(const device_guard&) = delete;
  device_guard& operator=(const device_guard&) = delete;
  ~device_guard() {
    detail::followed_default = followed_;
    if (!detail::process().exiting) detail::report_call(saved_.restore(), "restoring the current device");
  }

 private:
  detail::saved_device saved_;
  int followed_ = 0;
};

/// What this program was built for: "amd", "nvidia" or "simulator".
[[nodiscard]] constexpr std::string_view platform() noexcept { return detail::platform_name; }

/// The driver's version. On NVIDIA it is CUDA's.
/// @throws hip_error if the runtime fails.
[[nodiscard]] inline version driver_version(call_site where = call_site::here()) {
  int number = 0;
  detail::check_call(hipDriverGetVersion(&number), "hipDriverGetVersion", where);
  return {detail::split_version(number).major, detail::split_version(number).minor};
}

/// The runtime's version. On NVIDIA it is CUDA's.
/// @throws hip_error if the runtime fails.
[[nodiscard]] inline version runtime_version(call_site where = call_site::here()) {
  int number = 0;
  detail::check_call(hipRuntimeGetVersion(&number), "hipRuntimeGetVersion", where);
  return {detail::split_version(number).major, detail::split_version(number).minor};
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
