// Shared ownership of HIP's streams, events and modules.
#pragma once

#include <hipbuf/detail/runtime/device_scope.hpp>
#include <hipbuf/detail/runtime/exit_watch.hpp>
#include <hipbuf/detail/runtime/host_task.hpp>
#include <hipbuf/detail/runtime/stream_info.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Takes ownership of a handle on `device`. Its last owner calls `destroy`, which `call` names in an error.
inline handle own_handle(void* native, hipError_t (*destroy)(void*), const char* call, int device) {
  watch_for_exit();
  const auto end = [=]() noexcept {
    if (process().exiting) return;
    const device_scope scope(device);
    report_call(destroy(native), call);
  };
  return {native, [end](void*) noexcept { inside_callback(process()) ? or_report([&] { defer(end); }) : end(); }};
}

/// A new event on the current device, which is `device`.
inline handle make_event(int device, call_site where, bool timed) {
  hipEvent_t native = nullptr;
  check_call(hipEventCreateWithFlags(&native, timed ? hipEventDefault : hipEventDisableTiming),
             "hipEventCreateWithFlags", where);
  return own_handle(
      native, [](void* e) { return hipEventDestroy(static_cast<hipEvent_t>(e)); }, "hipEventDestroy", device);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
