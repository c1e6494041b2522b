// Queues work, and runs it as late as the rules allow: on the thread that waits, and only what the wait depends on.
#pragma once

#include <pthread.h>

#include <cstdio>
#include <exception>

#include "call.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// A real queue is finite too. Past this length the oldest work runs, so that nothing grows without a wait.
inline constexpr std::size_t queue_length = 4096;

template <class Function>
std::shared_ptr<const work> make_work(work::kind type, Function function) {
  struct task final : work {
    explicit task(Function&& f) : body(std::move(f)) {}
    void run(hipError_t stream_status) const override { body(stream_status); }
    Function body;
  };
  work* const made = new task(std::move(function));
  made->type = type;
  return std::shared_ptr<const work>(made);
}

inline point tail(const std::shared_ptr<stream>& q) { return {q, q->done + q->pending.size()}; }

inline bool reached(const point& p) noexcept { return p.on == nullptr || p.on->done >= p.position; }

inline bool is_ordinary(const stream& q) noexcept { return (q.flags & hipStreamNonBlocking) == 0; }

inline bool run_or_report(const work& task, hipError_t stream_status) noexcept {
  const char* const what = task.type == work::kind::callback ? "host callback" : "kernel";
  try {
    task.run(stream_status);
    return true;
  } catch (const refusal& r) {
    (void)std::fprintf(stderr, "hipbuf simulator: %s\n", r.reason);
  } catch (const std::exception& e) {
    (void)std::fprintf(stderr, "hipbuf simulator: a %s failed: %s\n", what, e.what());
  } catch (...) {
    (void)std::fprintf(stderr, "hipbuf simulator: a %s failed\n", what);
  }
  return false;
}

/// Runs the first pending operation of `q`, whose dependencies are met.
inline void run_first(session& s, const std::shared_ptr<stream>& q) {
  bool succeeded = true;
  if (const work* const task = q->pending.front().task.get()) {
    const hipError_t status = q->failed ? hipErrorLaunchFailure : hipSuccess;
    if (task->type == work::kind::transfer) {
      succeeded = run_or_report(*task, status);
    } else {
      q->running = true;
      s.lock.unlock();
      this_thread.in_callback = task->type == work::kind::callback;
      succeeded = run_or_report(*task, status);
      this_thread.in_callback = false;
      s.lock.lock();
      q->running = false;
      s.m.progress.notify_all();
    }
  }
  device_state& d = s.m.device(q->device);
  if (!succeeded && !q->failed) {
    q->failed = true;
    d.failed.push_back(q);
  }
  q->pending.pop_front();
  ++q->done;
  if (q->pending.empty()) std::erase(d.busy, q);
}

/// A callback may block, which a poll must not, so it gets a thread of its own.
inline void run_first_elsewhere(const std::shared_ptr<stream>& q) {
  const auto body = [](void* argument) -> void* {
    session s;
    const std::unique_ptr<std::shared_ptr<stream>> owned(static_cast<std::shared_ptr<stream>*>(argument));
    run_first(s, *owned);
    return nullptr;
  };
  auto* const argument = new std::shared_ptr<stream>(q);
  pthread_t thread{};
  q->running = pthread_create(&thread, nullptr, body, argument) == 0;
  if (q->running) {
    (void)pthread_detach(thread);
  } else {
    delete argument;
  }
}

/// Runs all that `goal` depends on, and tells whether it was reached. It may let go of the lock meanwhile.
inline bool advance(session& s, const point& goal, bool may_block) {
  while (!reached(goal)) {
    stream& q = *goal.on;
    if (!may_block && (q.running || q.holds != 0)) return false;
    operation& next = q.pending.front();
    if (q.running) {
      s.m.progress.wait(s.lock);
    } else if (next.after.empty()) {
      if (may_block || next.task == nullptr || next.task->type != work::kind::callback) {
        run_first(s, goal.on);
      } else {
        run_first_elsewhere(goal.on);
        return false;
      }
    } else if (const point before = next.after.back(); reached(before)) {
      next.after.pop_back();
    } else if (!advance(s, before, may_block)) {
      return false;
    }
  }
  return true;
}

inline void wait_for(session& s, const std::vector<point>& goals) {
  for (const point& goal : goals) advance(s, goal, true);
}

/// The first poll of an operation leaves it pending. Later ones run it.
inline bool poll(session& s, const point& goal) {
  if (reached(goal)) return true;
  bool& polled = goal.on->pending[goal.position - goal.on->done - 1].polled;
  if (polled) return advance(s, goal, false);
  polled = true;
  return false;
}

/// The ends of a device's streams: all of them, or the ordinary ones.
inline std::vector<point> tails(session& s, int device, bool all) {
  std::vector<point> ends;
  for (const auto& q : s.m.device(device).busy) {
    if (all || is_ordinary(*q)) ends.push_back(tail(q));
  }
  return ends;
}

inline void drain_device(session& s, int device) { wait_for(s, tails(s, device, true)); }

/// Forgets the failures on a device that a wait for `waited` would meet, and tells whether there were any.
/// Null stands for a wait for the whole device.
inline bool take_failures(session& s, int device, const stream* waited) {
  auto& failed = s.m.device(device).failed;
  return !failed.empty() && std::erase_if(failed, [&](const std::shared_ptr<stream>& q) {
                              q->failed =
                                  waited != nullptr && waited != q.get() && !(waited->is_null && is_ordinary(*q));
                              return !q->failed;
                            }) != 0;
}

inline void report_failures(session& s, int device, const stream* waited) {
  require(!take_failures(s, device, waited), hipErrorLaunchFailure);
}

inline void retire(session& s, const std::shared_ptr<stream>& q) {
  advance(s, tail(q), true);
  take_failures(s, q->device, q.get());
}

inline std::shared_ptr<stream> per_thread_stream(session& s) {
  // Unlike a thread_local's destructor, a key's does not run for the main thread, whose globals may still call HIP.
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    const auto at_thread_exit = [](void* thread) {
      session last;
      const auto node = last.m.per_thread_streams.extract(static_cast<const thread_state*>(thread));
      if (node.empty()) return;
      for (const auto& entry : node.mapped()) retire(last, entry.second);
    };
    require(pthread_key_create(&made, at_thread_exit) == 0, hipErrorOutOfMemory);
    return made;
  }();
  auto& q = s.m.per_thread_streams[&this_thread][this_thread.device];
  if (q == nullptr) {
    q = std::make_shared<stream>();
    q->device = this_thread.device;
    (void)pthread_setspecific(key, &this_thread);
  }
  return q;
}

inline std::shared_ptr<stream> resolve(session& s, hipStream_t handle) {
  if (handle == nullptr) return s.m.device(this_thread.device).null_stream;
  return handle == hipStreamPerThread ? per_thread_stream(s) : s.m.streams.at(handle);
}

/// The capture that any use of `q` would spoil, because `q` is the null stream and would have to wait for it.
inline capture* implied_capture(session& s, const stream& q) {
  if (!q.is_null) return nullptr;
  for (const auto& c : s.m.captures) {
    for (const auto& member : c->members) {
      if (member->device == q.device && is_ordinary(*member)) return c.get();
    }
  }
  return nullptr;
}

inline void follow(stream& q, const captured_point& before) {
  for (const auto& [other, done] : before) q.captured_so_far[other] = std::max(q.captured_so_far[other], done);
}

/// Refuses the call and invalidates `c`, unless it is null.
inline void spoil(capture* c, hipError_t status = hipErrorStreamCaptureUnsupported) {
  if (c == nullptr) return;
  c->invalidated = true;
  throw refusal{status, nullptr};
}

inline void require_uncaptured(session& s, const stream& q) {
  spoil(q.capturing.get());
  spoil(implied_capture(s, q), hipErrorStreamCaptureImplicit);
}

/// Adds work to a stream, or to its capture, and gives the point at which it will be done.
inline point enqueue(session& s, const std::shared_ptr<stream>& q, std::shared_ptr<const work> task,
                     const point& after = {}) {
  if (q->capturing != nullptr) {
    require(!q->capturing->invalidated, hipErrorStreamCaptureInvalidated);
    if (task != nullptr) ++q->captured_so_far[q.get()];
    if (task != nullptr) q->capturing->tasks.push_back(std::move(task));
    return {};
  }
  require_uncaptured(s, *q);
  device_state& d = s.m.device(q->device);
  d.touched = true;
  operation next{std::move(task), {}};
  if (q->is_null) {
    next.after = tails(s, q->device, false);
  } else if (is_ordinary(*q) && !d.null_stream->pending.empty()) {
    next.after.push_back(tail(d.null_stream));
  }
  if (!reached(after)) next.after.push_back(after);
  for (std::size_t i = 0; q->queue >= 0 && i < d.busy.size(); ++i) {
    const auto& other = d.busy[i];
    if (other != q && other->queue == q->queue && other->priority == q->priority) next.after.push_back(tail(other));
  }
  if (q->pending.empty()) d.busy.push_back(q);
  q->pending.push_back(std::move(next));
  point end = tail(q);
  if (q->pending.size() > queue_length) advance(s, {q, end.position - queue_length}, false);
  return end;
}

/// What a wait for `q` covers.
inline std::vector<point> covered_by(session& s, const std::shared_ptr<stream>& q) {
  require_uncaptured(s, *q);
  if (s.m.tests.runtime.waits_ignore_relaxed_mode && !q->is_null) refuse_even_if_relaxed(s.m);
  return q->is_null ? tails(s, q->device, false) : std::vector<point>{tail(q)};
}

inline void synchronize(session& s, const std::shared_ptr<stream>& q) {
  wait_for(s, covered_by(s, q));
  report_failures(s, q->device, q.get());
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
