// Opening, finding, ordering, waiting for and closing streams.
#pragma once

#include <hipbuf/detail/device_state.hpp>
#include <hipbuf/detail/host_task.hpp>
#include <mutex>
#include <string>
#include <utility>

namespace hipbuf::detail {

/// Gives a native stream its shared state and a new id.
[[gnu::cold, gnu::noinline]] inline stream_info register_stream(stream_info info, const handle& keep,
                                                                const char* name) {
  runtime& rt = the_runtime();
  const std::lock_guard lock(rt.lock);
  stream_state* state = rt.streams;
  while (state != nullptr && state->id != 0) state = state->next;
  if (state == nullptr) {
    state = new stream_state;
    state->owner = &rt;
    state->next = rt.streams;
    rt.streams = state;
  }
  const std::lock_guard state_lock(state->lock);
  state->name = name;
  info.state = state;
  info.id = ++rt.last_stream_id;
  state->info = info;
  state->keep = keep;
  state->id = info.id;
  return info;
}

inline stream_info open_stream(int device, int priority, bool non_blocking, const char* name, call_site where) {
  const device_scope scope(device, where);
  hipStream_t native = nullptr;
  check_call(hipStreamCreateWithPriority(&native, non_blocking ? hipStreamNonBlocking : hipStreamDefault, priority),
             "hipStreamCreateWithPriority", where);
  const handle keep =
      own(native, [](void* s) { return hipStreamDestroy(static_cast<hipStream_t>(s)); }, "hipStreamDestroy", device);
  return register_stream({.native = native, .device = device, .ordinary = !non_blocking}, keep, name);
}

[[gnu::noinline]] inline stream_info null_stream(int device) {
  auto& slot = the_runtime().null_streams[device];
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
  runtime& rt = the_runtime();
  {
    const std::lock_guard lock(rt.lock);
    for (const stream_state* state = rt.streams; state != nullptr; state = state->next) {
      if (state->id == 0 || state->info.native != native) continue;
      if (state->info.device == device) return state->info;
      fail<usage_error>(where, "the stream is on device %d, not device %d", state->info.device, device);
    }
  }
  unsigned flags = hipStreamDefault;
  if (native != hipStreamPerThread) {
    const device_scope scope(device, where);
    check_call(hipStreamGetFlags(native, &flags), "hipStreamGetFlags", where);
  }
  return {.native = native, .device = device, .ordinary = (flags & hipStreamNonBlocking) == 0};
}

inline void require_open(const stream_info& s, call_site where) {
  if (s.device < 0) fail<usage_error>(where, "the stream is empty: it was moved from, or never set");
  if (s.closed()) fail<usage_error>(where, "the stream_ref refers to a stream that has been destroyed");
}

/// Keeps the native handle of `s` valid while `keep` lives. False if the stream has closed.
[[gnu::noinline]] inline bool hold(const stream_info& s, handle& keep) noexcept {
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

/// Follows a wait or a poll that found the stream complete.
[[gnu::noinline]] inline void note_drained(const stream_info& s, call_site where) {
  if (observer* const w = watcher()) w->host_waited(w->mark(s), where);
  reap_host_tasks();
}

/// Waits for a stream of the current device.
[[gnu::noinline]] inline void synchronize_here(const stream_info& s, call_site where) {
  check_call(hipStreamSynchronize(s.native), "hipStreamSynchronize", where);
  note_drained(s, where);
}

/// Waits for a stream of the current device while another error is on its way out.
[[gnu::cold]] inline void drain_quietly(const stream_info& s) noexcept {
  if (hipStreamSynchronize(s.native) != hipSuccess) (void)hipGetLastError();
}

/// Waits for a stream that another thread may be closing.
[[gnu::noinline]] inline void synchronize_stream(const stream_info& s, call_site where) {
  handle keep;
  if (!hold(s, keep)) return;
  const device_scope scope(s.device, where);
  synchronize_here(s, where);
}

[[gnu::noinline]] inline void synchronize_device(int device, call_site where) {
  const device_scope scope(device, where);
  check_call(hipDeviceSynchronize(), "hipDeviceSynchronize", where);
  if (observer* const w = watcher()) w->host_waited(w->mark_device(device), where);
  reap_host_tasks();
}

/// Whether work sent to a stream of the current device would go into a graph, or would spoil a capture.
[[gnu::noinline]] inline bool is_capturing(const stream_info& s, call_site where) {
  hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
  const hipError_t status = query_capture(s.native, &capture);
  if (status == hipErrorStreamCaptureImplicit) {  // the null stream, while an ordinary stream is captured
    (void)hipGetLastError();
    return true;
  }
  check_call(status, "hipStreamIsCapturing", where);
  return capture != hipStreamCaptureStatusNone;
}

/// Lets the calling thread allocate and poll while another stream is being captured, without spoiling the capture.
class relaxed_capture {
 public:
  explicit relaxed_capture(call_site where) {
    check_call(exchange_capture_mode(&mode_), "hipThreadExchangeStreamCaptureMode", where);
  }
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;
  ~relaxed_capture() { report_call(exchange_capture_mode(&mode_), "hipThreadExchangeStreamCaptureMode"); }

 private:
  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

/// A new event on the current device, which is `device`.
[[gnu::noinline]] inline handle make_event(int device, call_site where, bool timed = false) {
  hipEvent_t native = nullptr;
  check_call(hipEventCreateWithFlags(&native, timed ? hipEventDefault : hipEventDisableTiming),
             "hipEventCreateWithFlags", where);
  return own(native, [](void* e) { return hipEventDestroy(static_cast<hipEvent_t>(e)); }, "hipEventDestroy", device);
}

inline hipEvent_t as_event(const handle& event) noexcept { return static_cast<hipEvent_t>(event.get()); }

/// Keeps a stream that another thread may be closing open enough for others to wait for it.
class awaited_stream {
 public:
  [[gnu::noinline]] explicit awaited_stream(const stream_info& s) noexcept : stream_(s), open_(s.foreign()) {
    if (open_) return;
    const std::lock_guard lock(s.state->lock);
    if (s.closed()) return;
    open_ = true;
    keep_ = s.state->keep;
    marker_ = s.state->marker;
  }

  /// False if it has closed, and so has no work.
  explicit operator bool() const noexcept { return open_; }

  /// Makes later work on `waiter` come after what is now queued. Threads share a stream's marker without a lock: if
  /// another records it in between, the wait only covers more.
  [[gnu::noinline]] void precede(const stream_info& waiter, call_site where) {
    if (!open_) return;
    const device_scope scope(stream_.device, where);
    if (!marker_) make_marker(where);
    check_call(hipEventRecord(as_event(marker_), stream_.native), "hipEventRecord", where);
    const device_scope there(waiter.device, where);
    check_call(hipStreamWaitEvent(waiter.native, as_event(marker_), 0), "hipStreamWaitEvent", where);
  }

 private:
  void make_marker(call_site where) {
    marker_ = make_event(stream_.device, where);
    if (stream_.foreign() || stream_.native == nullptr) return;  // these never close, so nothing would destroy it
    const std::lock_guard lock(stream_.state->lock);
    if (!stream_.closed() && !stream_.state->marker) stream_.state->marker = marker_;
  }

  const stream_info& stream_;
  bool open_;
  handle keep_;
  handle marker_;
};

/// Makes later work on `waiter` come after what is now queued on `s`, unseen by checked mode.
[[gnu::noinline]] inline void order_unseen(const stream_info& waiter, const stream_info& s, call_site where) {
  if (waiter != s) awaited_stream(s).precede(waiter, where);
}

/// Tells checked mode of such a wait.
inline void note_wait(const stream_info& waiter, const stream_info& s) {
  if (observer* const w = watcher()) w->stream_waited(waiter, w->mark(s));
}

/// Makes later work on `waiter` come after what is now queued on `s`. The host does not wait.
inline void order_after(const stream_info& waiter, const stream_info& s, call_site where) {
  order_unseen(waiter, s, where);
  note_wait(waiter, s);
}

/// Waits for the stream and retires its id. AMD's hipStreamDestroy waits and CUDA's does not; waiting on both means
/// that whatever remembers a closed stream knows its work to be complete. Events keep the native handle alive.
[[gnu::noinline]] inline void close_stream(const stream_info& s) noexcept {
  if (s.state == nullptr || s.state->owner->gone) return;
  const device_scope scope(s.device);
  try {
    synchronize_here(s, {});
  } catch (...) {
    report_current_exception();
    (void)hipDeviceSynchronize();  // the work may still be running, and its memory is about to be reused
  }
  for (stream_attachment* a = s.state->attachments.exchange(nullptr); a != nullptr;) {
    stream_attachment* const dying = std::exchange(a, a->next);
    dying->close(dying);
  }
  if (observer* const w = watcher()) or_report([&] { w->closed(s); });
  handle last;
  handle marker;
  const std::lock_guard lock(s.state->lock);
  last.swap(s.state->keep);
  marker.swap(s.state->marker);
  s.state->id = 0;
}

/// One non-blocking stream of the library's own on each device that needs it.
class helper_streams final : public service {
 public:
  [[gnu::cold]] stream_info on(int device, call_site where) {
    const std::lock_guard lock(lock_);
    if (streams_[device].device < 0) streams_[device] = open_stream(device, 0, true, "hipbuf", where);
    return streams_[device];
  }

  void shut_down() override {
    for (stream_info& s : streams_) close_stream(std::exchange(s, {}));
  }

 private:
  std::mutex lock_;
  stream_info streams_[max_devices];
};

HIPBUF_DETAIL_SHARED inline stream_info helper_stream(int device, call_site where) {
  static auto* const helpers = start_service<helper_streams>();
  return helpers->on(device, where);
}

}  // namespace hipbuf::detail
