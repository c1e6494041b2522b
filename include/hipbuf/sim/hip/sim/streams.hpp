// Streams and host callbacks.
#pragma once

#include "scheduler.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// The hardware queue that has fewest streams like `made`, or -1 if none are shared.
inline int least_used_queue(const machine& m, const stream& made) {
  int best = -1;
  for (int queue = 0, fewest = 0; queue < m.tests.runtime.hardware_queues; ++queue) {
    int users = 0;
    m.streams.each([&](const stream& q) {
      if (q.device == made.device && q.priority == made.priority && q.queue == queue) ++users;
    });
    if (best >= 0 && users >= fewest) continue;
    best = queue;
    fewest = users;
  }
  return best;
}

inline void create_stream(session& s, hipStream_t* handle, unsigned flags, int priority) {
  require(flags <= hipStreamNonBlocking);
  require(priority == 0 || !s.m.tests.runtime.priorities_are_gone, hipErrorNotSupported,
          "a stream was given a priority during exit");
  stream made;
  made.device = this_thread.device;
  made.flags = flags;
  made.priority = priority < 0 ? -1 : priority > 0 ? 1 : 0;
  made.queue = least_used_queue(s.m, made);
  s.m.streams.add(handle, std::move(made));
}

inline void end_capture(session& s, const std::shared_ptr<capture>& ending) {
  for (const auto& member : ending->members) {
    member->capturing = nullptr;
    member->captured_so_far.clear();
  }
  ending->members.clear();
  std::erase(s.m.captures, ending);
}

inline void describe_capture(session& s, hipStream_t handle, hipStreamCaptureStatus* status, unsigned long long* id) {
  const auto q = resolve(s, handle);
  out(status) = q->capturing == nullptr     ? hipStreamCaptureStatusNone
                : q->capturing->invalidated ? hipStreamCaptureStatusInvalidated
                                            : hipStreamCaptureStatusActive;
  if (id != nullptr && q->capturing != nullptr) *id = q->capturing->id;
  require(implied_capture(s, *q) == nullptr, hipErrorStreamCaptureImplicit);
}

namespace hip {

inline hipError_t hipStreamCreate(hipStream_t* handle) {
  return api(__func__, plain, [&](session& s) { create_stream(s, handle, hipStreamDefault, 0); });
}

inline hipError_t hipStreamCreateWithFlags(hipStream_t* handle, unsigned flags) {
  return api(__func__, plain, [&](session& s) { create_stream(s, handle, flags, 0); });
}

inline hipError_t hipStreamCreateWithPriority(hipStream_t* handle, unsigned flags, int priority) {
  return api(__func__, plain, [&](session& s) { create_stream(s, handle, flags, priority); });
}

inline hipError_t hipStreamDestroy(hipStream_t handle) {
  return api(__func__, releases | blocks, [&](session& s) {
    const auto q = s.m.streams.remove(handle);
    if (const auto unfinished = q->capturing; unfinished != nullptr && unfinished->members.front() == q) {
      end_capture(s, unfinished);
    }
    retire(s, q);
    q->destroyed = true;
  });
}

inline hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return api(__func__, plain, [&](session&) {
    if (least != nullptr) *least = 1;
    if (greatest != nullptr) *greatest = -1;
  });
}

inline hipError_t hipStreamGetFlags(hipStream_t handle, unsigned* flags) {
  return api(__func__, plain, [&](session& s) {
    require(handle != nullptr, hipErrorInvalidValue, "the null stream has no flags");
    spoil(resolve(s, handle)->capturing.get());  // as on NVIDIA
    out(flags) = resolve(s, handle)->flags;
  });
}

inline hipError_t hipStreamGetPriority(hipStream_t handle, int* priority) {
  return api(__func__, plain, [&](session& s) { out(priority) = resolve(s, handle)->priority; });
}

inline hipError_t hipStreamSynchronize(hipStream_t handle) {
  return api(__func__, blocks | unsafe, [&](session& s) { synchronize(s, resolve(s, handle)); });
}

inline hipError_t hipStreamQuery(hipStream_t handle) {
  return api(__func__, unsafe, [&](session& s) {
    const auto q = resolve(s, handle);
    for (const point& goal : covered_by(s, q)) {
      if (!poll(s, goal)) s.status = hipErrorNotReady;
    }
    if (s.status == hipSuccess) report_failures(s, q->device, q.get());
  });
}

inline hipError_t hipStreamAddCallback(hipStream_t handle, hipStreamCallback_t callback, void* data, unsigned flags) {
  return api(__func__, plain, [&](session& s) {
    require(callback != nullptr && flags == 0);
    const auto q = resolve(s, handle);
    require_uncaptured(s, *q);
    enqueue(s, q, make_work(work::kind::callback, [=](hipError_t status) { callback(handle, status, data); }));
  });
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
