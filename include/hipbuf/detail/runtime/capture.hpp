// Asking about stream capture, and waiting and polling in ways that leave any capture unharmed.
//
// HIP cannot be asked whether some stream is being captured. So whatever a capture would forbid is done in the relaxed
// mode, and hipDeviceSynchronize, which spoils a capture in any mode, is avoided.
#pragma once

#include <hipbuf/detail/runtime/stream_info.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Whether work sent to a stream of the current device would go into a graph, or would spoil a capture.
inline bool is_capturing(const stream_info& s, call_site where) {
  hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
  const hipError_t status = query_capture(s.native, &capture);
  if (status == hipErrorStreamCaptureImplicit) {  // the null stream, while an ordinary stream is captured
    (void)hipGetLastError();
    return true;
  }
  check_call(status, "hipStreamIsCapturing", where);
  return capture != hipStreamCaptureStatusNone;
}

[[noreturn, gnu::cold]] inline void refuse_during_capture(const stream_info& s, const char* what, call_site where) {
  fail<usage_error>(where, "%s cannot be used %s", what,
                    s.native == nullptr ? "on the null stream while an ordinary stream is being captured"
                                        : "while the stream is being captured");
}

/// For what cannot go into a graph.
inline void require_uncaptured(const stream_info& s, const char* what, call_site where) {
  if (is_capturing(s, where)) refuse_during_capture(s, what, where);
}

/// For what can. Only the null stream, which cannot be captured but waits for ordinary streams, refuses it.
inline void require_queueable(const stream_info& s, const char* what, call_site where) {
  if (s.native == nullptr) require_uncaptured(s, what, where);
}

/// The capture that work sent to a stream of the current device goes into, or 0.
/// @throws usage_error as require_queueable does.
inline unsigned long long capture_of(const stream_info& s, const char* what, call_site where) {
  if (!is_capturing(s, where)) return 0;
  if (s.native == nullptr) refuse_during_capture(s, what, where);
  hipStreamCaptureStatus status{};
  unsigned long long id = 0;
  check_call(query_capture(s.native, &status, &id), "hipStreamGetCaptureInfo", where);
  return id + 1;  // AMD counts from 0
}

/// Refuses to have a stream of the current device wait for a point in the capture `awaited`, which is 0 for none,
/// unless the stream is in that capture or may join it.
inline void require_same_capture(const stream_info& waiter, unsigned long long awaited, call_site where) {
  const unsigned long long own = capture_of(waiter, "wait", where);
  if (own == awaited || (own == 0 && waiter.native != nullptr)) return;
  fail<usage_error>(where, own == 0 ? "the null stream cannot wait for work that is being captured"
                                    : "a stream that is being captured cannot wait for work outside its capture");
}

/// Lets the calling thread allocate, free, wait and poll while another stream is being captured.
class relaxed_capture {
 public:
  explicit relaxed_capture(call_site where) : relaxed_(true) { check_call(exchange(), call, where); }
  /// For destructors, which report a failure and carry on.
  relaxed_capture() noexcept {
    const hipError_t status = exchange();
    relaxed_ = status == hipSuccess;
    if (!relaxed_) report_call(status, call);
  }
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;
  ~relaxed_capture() {
    const hipError_t status = relaxed_ ? exchange() : hipSuccess;
    if (status != hipSuccess) report_call(status, call);
  }

 private:
  static constexpr const char* call = "hipThreadExchangeStreamCaptureMode";

  hipError_t exchange() noexcept { return exchange_capture_mode(&mode_); }

  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
  bool relaxed_;
};

/// Whether a call was turned away because of a capture although the thread was relaxed, which harms nothing.
/// Through ROCm 6.0 waits and polls are, and in later releases hipFreeAsync, hipMallocManaged, hipMemAdvise, and making
/// or destroying its own allocators.
inline bool is_refused_by_capture(hipError_t status) noexcept {
  if (status != hipErrorStreamCaptureUnsupported) return false;
  (void)hipGetLastError();
  return true;
}

/// Waits for all the work on the current device, by way of a free, which does that and is allowed during a capture.
[[gnu::cold]] inline void wait_for_device(call_site where) {
  const relaxed_capture relaxed(where);
  void* memory = nullptr;
  if (const hipError_t status = hipMalloc(&memory, 1); status != hipErrorOutOfMemory) {
    check_call(status, "hipMalloc", where);
    return check_call(hipFree(memory), "hipFree", where);
  }
  (void)hipGetLastError();
  check_call(hipHostMalloc(&memory, 1, hipHostMallocDefault), "hipHostMalloc", where);
  check_call(hipHostFree(memory), "hipHostFree", where);
}

/// Waits for a stream of the current device that is not being captured. The observer does not learn of it.
inline void wait_for_stream(const stream_info& s, call_site where) {
  const relaxed_capture relaxed(where);
  const hipError_t status = hipStreamSynchronize(s.native);
  is_refused_by_capture(status) ? wait_for_device(where) : check_call(status, "hipStreamSynchronize", where);
}

/// The same for an event. The thread is relaxed.
inline void wait_for_event(hipEvent_t event, call_site where) {
  const hipError_t status = hipEventSynchronize(event);
  is_refused_by_capture(status) ? wait_for_device(where) : check_call(status, "hipEventSynchronize", where);
}

/// Whether such a stream is known to have no work left. The thread is relaxed.
inline bool is_idle(const stream_info& s, call_site where) {
  const hipError_t status = hipStreamQuery(s.native);
  return !is_refused_by_capture(status) && check_query(status, "hipStreamQuery", where);
}

/// Waits for a stream of the current device while another error is on its way out.
[[gnu::cold]] inline void wait_ignoring_errors(const stream_info& s) noexcept {
  try {
    if (!is_capturing(s, {})) wait_for_stream(s, {});
  } catch (...) {  // NOLINT(bugprone-empty-catch): the first error is the one to tell
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
