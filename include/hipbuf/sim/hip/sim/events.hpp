// Events, and waits between streams.
#pragma once

#include <chrono>

#include "scheduler.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

inline void create_event(session& s, hipEvent_t* handle, unsigned flags) {
  require(flags <= (hipEventBlockingSync | hipEventDisableTiming));
  s.m.events.add(handle, {this_thread.device, flags, {}, nullptr, nullptr});
}

/// The point that the host may ask about. It is a copy, since another thread may record the event again.
inline point observable_point(const event& e) {
  spoil(e.captured.get(), hipErrorCapturedEvent);
  require(e.recorded.on == nullptr || !e.recorded.on->destroyed, hipErrorInvalidHandle,
          "the event's stream has been destroyed, and AMD's runtime would read it");
  if (e.recorded.on != nullptr) spoil(e.recorded.on->capturing.get(), hipErrorCapturedEvent);  // as AMD does
  return e.recorded;
}

inline void report_failures(session& s, const point& p) {
  if (p.on != nullptr) report_failures(s, p.on->device, p.on.get());
}

namespace hip {

inline hipError_t hipEventCreate(hipEvent_t* handle) {
  return api(__func__, plain, [&](session& s) { create_event(s, handle, hipEventDefault); });
}

inline hipError_t hipEventCreateWithFlags(hipEvent_t* handle, unsigned flags) {
  return api(__func__, plain, [&](session& s) { create_event(s, handle, flags); });
}

inline hipError_t hipEventDestroy(hipEvent_t handle) {
  return api(__func__, releases, [&](session& s) { s.m.events.remove(handle); });
}

inline hipError_t hipEventRecord(hipEvent_t handle, hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) {
    const auto e = s.m.events.at(handle);
    const auto q = resolve(s, on);
    require(e->device == q->device, hipErrorInvalidHandle, "the event and the stream are on different devices");
    std::shared_ptr<double> time;
    std::shared_ptr<const work> stamp;
    if ((e->flags & hipEventDisableTiming) == 0) {
      time = std::make_shared<double>();
      stamp = make_work(work::kind::transfer, [time](hipError_t) {
        *time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
      });
    }
    e->recorded = enqueue(s, q, stamp);
    e->milliseconds = time;
    e->captured = q->capturing;
    e->captured_at = q->captured_so_far;
    e->captured_on = q.get();
  });
}

inline hipError_t hipEventQuery(hipEvent_t handle) {
  return api(__func__, passive | unsafe, [&](session& s) {
    const point goal = observable_point(*s.m.events.at(handle));
    if (poll(s, goal)) {
      report_failures(s, goal);
    } else {
      s.status = hipErrorNotReady;
    }
  });
}

inline hipError_t hipEventSynchronize(hipEvent_t handle) {
  return api(__func__, passive | blocks | unsafe, [&](session& s) {
    const point goal = observable_point(*s.m.events.at(handle));
    if (s.m.tests.runtime.waits_ignore_relaxed_mode) refuse_even_if_relaxed(s.m);
    advance(s, goal, true);
    report_failures(s, goal);
  });
}

inline hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return api(__func__, plain, [&](session& s) {
    const auto first = s.m.events.at(start);
    const auto last = s.m.events.at(stop);
    require(first->milliseconds != nullptr && last->milliseconds != nullptr && first->device == last->device,
            hipErrorInvalidHandle, "both events must be timed, recorded and on one device");
    require(reached(observable_point(*first)) && reached(observable_point(*last)), hipErrorNotReady);
    out(milliseconds) = static_cast<float>(*last->milliseconds - *first->milliseconds);
  });
}

inline hipError_t hipStreamWaitEvent(hipStream_t waiter, hipEvent_t handle, unsigned flags = 0) {
  return api(__func__, plain, [&](session& s) {
    require(flags == 0);
    const auto e = s.m.events.at(handle);
    const auto q = resolve(s, waiter);
    if (e->captured == nullptr) {
      if (e->recorded.on == nullptr) return;
      spoil(q->capturing.get(), hipErrorStreamCaptureIsolation);
      require(e->recorded.on->capturing == nullptr, hipErrorStreamCaptureIsolation,
              "the event's stream is being captured, so AMD's runtime would refuse to wait for it");
      enqueue(s, q, nullptr, e->recorded);
    } else if (q->capturing != e->captured) {  // the stream joins the event's capture
      require(!e->captured->members.empty(), hipErrorCapturedEvent);
      spoil(q->capturing.get(), hipErrorStreamCaptureMerge);
      if (q->is_null) spoil(e->captured.get(), hipErrorStreamCaptureImplicit);
      e->captured->members.push_back(q);
      q->capturing = e->captured;
    }
    if (e->captured == nullptr) return;
    if (!e->captured->members.empty() && q != e->captured->members.front())
      e->captured->children.emplace(e->captured_on, q.get());
    follow(*q, e->captured_at);
  });
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
