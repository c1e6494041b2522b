// Opening streams, and finding the state of a raw one.
#pragma once

#include <hipbuf/detail/base/inside_exit.hpp>
#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/handle.hpp>
#include <mutex>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Gives a native stream its shared state and a new id.
[[gnu::cold]] inline stream_info register_stream(stream_info info, const handle& keep, const char* name) {
  process_state& all = process();
  const std::lock_guard lock(all.lock);
  stream_state* state = all.streams;
  while (state != nullptr && state->id != 0) state = state->next;
  if (state == nullptr) {
    state = new stream_state;
    state->made_in = &all;
    state->next = all.streams;
    all.streams = state;
  }
  const std::lock_guard state_lock(state->lock);
  state->name = name;
  info.state = state;
  info.id = ++all.last_stream_id;
  state->info = info;
  state->keep = keep;
  for (stream_point& each : state->followed) each = {};
  state->closing = false;
  state->has_work = false;
  state->id = info.id;
  return info;
}

inline stream_info open_stream(int device, int priority, bool non_blocking, const char* name, call_site where) {
  const device_scope scope(device, where);
  if (exit_destroys_priorities && priority != 0 && inside_exit()) priority = 0;
  hipStream_t native = nullptr;
  check_call(hipStreamCreateWithPriority(&native, non_blocking ? hipStreamNonBlocking : hipStreamDefault, priority),
             "hipStreamCreateWithPriority", where);
  const handle keep = own_handle(
      native, [](void* s) { return hipStreamDestroy(static_cast<hipStream_t>(s)); }, "hipStreamDestroy", device);
  return register_stream({.native = native, .device = device, .ordinary = !non_blocking}, keep, name);
}

inline stream_info null_stream(int device) {
  auto& slot = process().null_streams[device];
  stream_state* state = slot.load(std::memory_order_acquire);
  if (state == nullptr) {
    stream_state* const fresh = register_stream({.device = device}, {}, "null").state;
    if (slot.compare_exchange_strong(state, fresh)) return fresh->info;
    fresh->id = 0;  // another thread was first
  }
  return state->info;
}

/// Identifies a raw handle. Handles recur, but never among live streams, so one of ours is recognised safely.
inline stream_info find_stream(hipStream_t native, int device, call_site where) {
  if (native == nullptr) return null_stream(device);
  process_state& all = process();
  {
    const std::lock_guard lock(all.lock);
    for (const stream_state* state = all.streams; state != nullptr; state = state->next) {
      if (state->id == 0 || state->info.native != native) continue;
      if (state->info.device == device) return state->info;
      fail<usage_error>(where, "the stream is on device %d, not device %d", state->info.device, device);
    }
  }
  unsigned flags = hipStreamDefault;
  if (native != hipStreamPerThread) {
    const device_scope scope(device, where);
    // To ask a stream that is being captured spoils the capture on NVIDIA. Only an ordinary one involves the null
    // stream.
    if (!is_capturing({.native = native, .device = device}, where)) {
      check_call(hipStreamGetFlags(native, &flags), "hipStreamGetFlags", where);
    } else if (!is_capturing({.device = device}, where)) {
      flags = hipStreamNonBlocking;
    }
  }
  if ((flags & hipStreamNonBlocking) != 0) all.knows_foreign_streams = true;
  return {.native = native, .device = device, .ordinary = (flags & hipStreamNonBlocking) == 0};
}

/// Whether `holds` is true of any of the library's streams, some of which may have closed. No lock is held for it.
template <class Predicate>
bool any_stream(Predicate holds) {
  std::unique_lock lock(process().lock);
  stream_state* state = process().streams;
  for (lock.unlock(); state != nullptr; state = state->next) {
    std::unique_lock state_lock(state->lock);
    const stream_info s = state->info;
    state_lock.unlock();
    if (holds(s)) return true;
  }
  return false;
}

/// Keeps the native handle of `s` valid while `keep` lives. False if the stream has closed.
inline bool keep_alive(const stream_info& s, handle& keep) noexcept {
  if (s.foreign()) return true;
  const std::lock_guard lock(s.state->lock);
  if (s.closed()) return false;
  keep = s.state->keep;
  return true;
}

inline std::string stream_name(const stream_info& s) {
  if (s.foreign()) return {};
  const std::lock_guard lock(s.state->lock);
  return s.closed() ? std::string() : s.state->name;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
