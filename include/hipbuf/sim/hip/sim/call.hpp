// What every HIP call goes through: the lock, counting, injected failures and the thread's last error.
#pragma once

#include <new>
#include <string_view>

#include "machine.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// The machine, locked.
struct session {
  machine& m = the_machine();
  std::unique_lock<std::mutex> lock{m.lock};
  hipError_t status = hipSuccess;  ///< An answer that is not a refusal, such as "not ready".
};

enum trait : unsigned {
  plain = 0,
  passive = 1,   ///< Does not touch the current device.
  releases = 2,  ///< Does its work even when it is made to fail, or no caller could avoid a leak.
  blocks = 4,    ///< May block the host.
  unsafe = 8,    ///< Is forbidden during a capture that is not relaxed.
};

/// Counts a call, and gives the status that a test wants it to fail with.
inline hipError_t count_call(test_state& tests, std::string_view name) {
  auto counter = tests.calls_by_name.find(name);
  if (counter == tests.calls_by_name.end()) counter = tests.calls_by_name.emplace(name, 0).first;
  ++counter->second;
  hipError_t status = ++tests.calls == tests.failing_number ? tests.failing_status : hipSuccess;
  if (!tests.failing_names.empty()) {
    if (const auto rule = tests.failing_names.find(name); rule != tests.failing_names.end()) status = rule->second;
  }
  if (status != hipSuccess) tests.failed_call = &counter->first;
  return status;
}

/// Whether the capture forbids unsafe calls to the calling thread, were it in that mode.
inline bool forbids(const capture& c, hipStreamCaptureMode mode) noexcept {
  const bool own = c.thread == &this_thread && c.mode != hipStreamCaptureModeRelaxed;
  const bool global = c.mode == hipStreamCaptureModeGlobal && mode == hipStreamCaptureModeGlobal;
  return mode != hipStreamCaptureModeRelaxed && (own || global);
}

inline void refuse_during_capture(machine& m) {
  bool allowed = true;
  for (const auto& c : m.captures) {
    if (!forbids(*c, this_thread.capture_mode)) continue;
    c->invalidated = true;
    allowed = false;
  }
  require(allowed, hipErrorStreamCaptureUnsupported);
}

/// For the calls that fail during a capture even on a relaxed thread. They leave the capture unharmed.
inline void refuse_even_if_relaxed(const machine& m) {
  for (const auto& c : m.captures) require(!forbids(*c, hipStreamCaptureModeGlobal), hipErrorStreamCaptureUnsupported);
}

inline hipError_t conclude(refusal result) noexcept {
  if (result.status != hipSuccess) {
    this_thread.last_error = result.status;
    this_thread.last_refusal = result;
  }
  return result.status;
}

/// Refers to the lambda that is a call's body, so that `api` is compiled once.
struct call_body {
  template <class Body>
  call_body(const Body& body)
      : object(&body), invoke([](const void* b, session& s) { (*static_cast<const Body*>(b))(s); }) {}

  const void* object;
  void (*invoke)(const void*, session&);
};

inline hipError_t api(const char* name, unsigned traits, call_body body) noexcept {
  if (this_thread.in_callback || running != nullptr) {
    return conclude({hipErrorNotSupported, "HIP was called from a host callback or a kernel"});
  }
  try {
    session s;
    const hipError_t injected = count_call(s.m.tests, name);
    require(injected == hipSuccess || (traits & releases) != 0, injected);
    require(!s.m.devices.empty(), s.m.no_device.status, s.m.no_device.reason);
    if ((traits & passive) == 0) s.m.device(this_thread.device).touched = true;
    if ((traits & blocks) != 0) ++s.m.tests.host_waits;
    if ((traits & unsafe) != 0 && !s.m.captures.empty()) refuse_during_capture(s.m);
    body.invoke(body.object, s);
    if (s.status == hipErrorNotReady && s.m.tests.runtime.forgets_not_ready) return s.status;
    return conclude({injected != hipSuccess ? injected : s.status, nullptr});
  } catch (const refusal& r) {
    return conclude(r);
  } catch (const std::bad_alloc&) {
    return conclude({hipErrorOutOfMemory, "the host ran out of memory"});
  }
}

/// Where a call writes its result.
template <class T>
T& out(T* result) {
  require(result != nullptr, hipErrorInvalidValue, "the pointer for the result is null");
  return *result;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail

// HIP's functions are written inside hipbuf::sim::detail::hip, where the names above are in scope, and are
// found from the global namespace through this directive.
namespace hipbuf::inline HIPBUF_RELEASE::sim::detail::hip {}
using namespace hipbuf::sim::detail::hip;
