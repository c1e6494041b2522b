/// @file
/// What tests can ask of the simulator, and do to it.
#pragma once

#include <stdexcept>
#include <string_view>

#include "scheduler.hpp"

/// The simulator's controls. Counts are of the whole process since it began, so tests take differences.
namespace hipbuf::inline HIPBUF_RELEASE::sim {

/// Whether the caller is a kernel.
[[nodiscard]] inline bool in_kernel() noexcept { return detail::running != nullptr; }

/// The number of HIP calls, but for `hipGetDeviceCount` and those that read the last error or name a status.
[[nodiscard]] inline std::size_t calls() { return detail::session().m.tests.calls; }

/// The number of calls of the HIP function `name`.
[[nodiscard]] inline std::size_t calls(std::string_view name) {
  const detail::session s;
  const auto counter = s.m.tests.calls_by_name.find(name);
  return counter == s.m.tests.calls_by_name.end() ? 0 : counter->second;
}

/// The number of calls that may block the host on a real runtime: waits, frees, and copies that are not
/// asynchronous or that use pageable memory.
[[nodiscard]] inline std::size_t host_waits() { return detail::session().m.tests.host_waits; }

/// The number of pitched copies between host and device that AMD would do one row at a time.
[[nodiscard]] inline std::size_t row_by_row_copies() { return detail::session().m.tests.row_by_row_copies; }

/// Makes the `n`-th counted call from now fail with `status`; 1 is the next. That call does nothing, unless it frees
/// or destroys something, or goes back to the thread's earlier device or capture mode.
inline void fail_call(std::size_t n, hipError_t status = hipErrorUnknown) {
  const detail::session s;
  s.m.tests.failing_number = s.m.tests.calls + n;
  s.m.tests.failing_status = status;
  s.m.tests.failed_call = nullptr;
  detail::this_thread.earlier_devices = 0;
}

/// Makes every call of the HIP function `name` fail in that way.
inline void fail_all(std::string_view name, hipError_t status) {
  const detail::session s;
  s.m.tests.failing_names[std::string(name)] = status;
  s.m.tests.failed_call = nullptr;
  detail::this_thread.earlier_devices = 0;
}

/// The name of the latest call that was made to fail since `fail_call` or `fail_all`, or empty.
[[nodiscard]] inline std::string_view failed_call() {
  const detail::session s;
  return s.m.tests.failed_call == nullptr ? std::string_view() : *s.m.tests.failed_call;
}

/// Cancels `fail_call` and `fail_all`. `failed_call` keeps its answer.
inline void stop_failing() {
  const detail::session s;
  s.m.tests.failing_number = 0;
  s.m.tests.failing_names.clear();
}

/// With true, a stream-ordered allocation that does not fit gives success and null, as through ROCm 5.6.
inline void async_allocation_returns_null(bool on) { detail::session().m.tests.null_on_exhaustion = on; }

/// What exists on all devices together.
struct resources {
  std::size_t device_allocations = 0;  ///< Managed and stream-ordered ones included.
  std::size_t pinned_allocations = 0;  ///< Registered ranges included.
  std::size_t streams = 0;             ///< Those that were created, so neither null nor per-thread streams.
  std::size_t events = 0;              ///< Events.
  std::size_t pools = 0;               ///< The runtime's memory pools.
  std::size_t modules = 0;             ///< Loaded code objects.
  std::size_t device_bytes = 0;        ///< The sizes of the device allocations.
  /// Compares every count.
  friend bool operator==(const resources&, const resources&) = default;
};

/// What has been made and not yet destroyed.
[[nodiscard]] inline resources live() {
  const detail::session s;
  resources r{0, 0, s.m.streams.size(), s.m.events.size(), s.m.pools.size(), s.m.modules.size(), 0};
  for (const auto& [address, a] : s.m.allocations) {
    if (a->type != detail::allocation::kind::symbol) ++(a->on_host() ? r.pinned_allocations : r.device_allocations);
  }
  for (const auto& d : s.m.devices) r.device_bytes += d.used;
  return r;
}

/// Whether a call has been made that would create a context on `device`. Choosing or describing it does not.
/// @throws std::out_of_range if there is no such device, as do `memory` and `set_memory`.
[[nodiscard]] inline bool touched(int device) {
  return detail::session().m.devices.at(static_cast<std::size_t>(device)).touched;
}

/// Makes every device untouched.
inline void forget_touched() {
  const detail::session s;
  for (auto& d : s.m.devices) d.touched = false;
}

/// The size of a device's memory.
[[nodiscard]] inline std::size_t memory(int device) {
  return detail::session().m.devices.at(static_cast<std::size_t>(device)).capacity;
}

/// Changes it. What is allocated stays, even if it no longer fits.
inline void set_memory(int device, std::size_t bytes) {
  detail::session().m.devices.at(static_cast<std::size_t>(device)).capacity = bytes;
}

/// While one lives, polling makes no progress on its stream, as if a long kernel ran there. Waiting still does.
class [[nodiscard]] hold {
 public:
  /// @throws std::invalid_argument if the handle is stale.
  explicit hold(hipStream_t handle) {
    detail::session s;
    try {
      stream_ = detail::resolve(s, handle);
    } catch (const detail::refusal&) {
      throw std::invalid_argument("hipbuf::sim::hold: there is no such stream");
    }
    ++stream_->holds;
  }
  hold(const hold&) = delete;
  hold& operator=(const hold&) = delete;
  ~hold() {
    const detail::session s;
    --stream_->holds;
  }

 private:
  std::shared_ptr<detail::stream> stream_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim
