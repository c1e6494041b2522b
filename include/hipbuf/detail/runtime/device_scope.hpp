// Counting devices, and switching between them.
#pragma once

#include <hipbuf/detail/runtime/default_device.hpp>
#include <hipbuf/detail/runtime/exit_watch.hpp>
#include <hipbuf/detail/runtime/plug_ins.hpp>
#include <hipbuf/detail/runtime/process.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The number of devices, which the runtime is asked for once. 0 leaves the reason in `status`.
inline int count_devices(hipError_t& status) noexcept {
  status = hipSuccess;
  int n = process().device_count.load(std::memory_order_relaxed);
  if (n != 0) return n;
  status = hipGetDeviceCount(&n);
  if (status != hipSuccess || n == 0) {
    (void)hipGetLastError();
    if (status == hipSuccess) status = hipErrorNoDevice;
    return 0;
  }
  if (n > max_devices) n = max_devices;
  process().device_count.store(n, std::memory_order_relaxed);
  return n;
}

/// The number of devices, which is not 0.
inline int require_devices(call_site where) {
  hipError_t status = hipSuccess;
  const int n = count_devices(status);
  check_call(status, "hipGetDeviceCount", where);
  return n;
}

inline int current_device(call_site where) {
  int id = 0;
  if (require_devices(where) != 1) check_call(query_current_device(id), "hipGetDevice", where);
  return id;
}

/// Makes a device current for a scope.
class device_scope {
 public:
  device_scope(int device, call_site where) { check_call(enter(device), "switching devices", where); }
  /// For destructors, which report a failure and carry on.
  explicit device_scope(int device) noexcept { report_call(enter(device), "switching devices"); }
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope() {
    if (switched_) leave();
  }

 private:
  hipError_t enter(int device) noexcept {
    if (process().device_count.load(std::memory_order_relaxed) == 1) return hipSuccess;
    int current = 0;
    hipError_t status = query_current_device(current);
    if (status != hipSuccess || current == device) return status;
    status = saved_.save(current);
    if (status == hipSuccess) status = hipSetDevice(device);
    switched_ = status == hipSuccess;
    return status;
  }

  void leave() const noexcept { report_call(saved_.restore(), "restoring the current device"); }

  saved_device saved_;
  bool switched_ = false;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
