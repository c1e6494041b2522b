// Host functions that run in stream order.
#pragma once

#include <hipbuf/detail/runtime.hpp>
#include <utility>

namespace hipbuf::detail {

/// A task may own buffers, whose destructors call HIP, which the runtime's callback thread must not. So a finished
/// task waits in a list, and is destroyed by the next thread that waits for anything.
struct host_task {
  host_task* next = nullptr;
  runtime* owner = &the_runtime();
  virtual void run() = 0;
  virtual ~host_task() = default;
};

[[gnu::noinline]] inline void reap_host_tasks() noexcept {
  auto& finished = the_runtime().finished_tasks;
  if (finished.load(std::memory_order_relaxed) == nullptr) return;
  for (host_task* task = finished.exchange(nullptr); task != nullptr;) {
    const scoped dying(task);
    task = task->next;
  }
}

/// Queues `task` on a stream of the current device.
[[gnu::noinline]] inline void enqueue_host_task(scoped<host_task> task, hipStream_t stream, call_site where) {
  reap_host_tasks();
  const auto callback = [](hipStream_t, auto status, void* data) {
    auto* const queued = static_cast<host_task*>(data);
    if (status == hipSuccess) or_report([&] { queued->run(); });
    auto& finished = queued->owner->finished_tasks;
    queued->next = finished.load();
    while (!finished.compare_exchange_weak(queued->next, queued)) {
    }
  };
  // Unlike hipLaunchHostFunc, this is in every ROCm, and calls back after a failure too, so the task never leaks.
  check_call(hipStreamAddCallback(stream, callback, &*task, 0), "hipStreamAddCallback", where);
  task.release();  // the callback has it now
}

template <class Function>
scoped<host_task> make_host_task(Function function) {
  struct task final : host_task {
    explicit task(Function&& f) : body(std::move(f)) {}
    void run() override { body(); }
    Function body;
  };
  return scoped<host_task>(new task(std::move(function)));
}

}  // namespace hipbuf::detail
