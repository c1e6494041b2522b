// Host functions that run in stream order.
#pragma once

#include <hipbuf/detail/base/loaded_code.hpp>
#include <hipbuf/detail/runtime/faults.hpp>
#include <memory>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A task may own buffers, whose destructors call HIP, which the runtime's callback thread must not. So a finished
/// task waits in a list, and is destroyed by the next thread that waits for anything.
struct host_task {
  host_task* next = nullptr;
  process_state* made_in = &process();
  stream_info stream;
  virtual void run() = 0;
  virtual ~host_task() = default;
};

inline void add_finished(host_task* task) noexcept {
  auto& finished = task->made_in->finished_tasks;
  task->next = finished.load();
  while (!finished.compare_exchange_weak(task->next, task)) {
  }
}

/// Destroys the finished tasks, and tells whether there were any.
inline bool destroy_finished_tasks() noexcept {
  auto& finished = process().finished_tasks;
  if (finished.load(std::memory_order_relaxed) == nullptr || inside_resource != resource_call::none) return false;
  for (host_task* task = finished.exchange(nullptr); task != nullptr;) {
    delete std::exchange(task, task->next);
  }
  return true;
}

/// Has the next thread that waits for anything call `function`. It is for what cannot be done now: during a capture,
/// inside a callback, or after a failure.
template <class Function>
void defer(Function function) {
  struct task final : host_task {
    explicit task(Function&& f) : body(std::move(f)) {}
    ~task() override { or_report(body); }
    void run() override {}
    Function body;
  };
  add_finished(new task(std::move(function)));
}

/// Queues `task` on a stream of the current device.
inline void enqueue_host_task(std::unique_ptr<host_task> task, const stream_info& s, call_site where) {
  destroy_finished_tasks();
  stay_loaded();
  task->stream = s;
  const auto callback = [](hipStream_t, auto status, void* data) {
    auto* const queued = static_cast<host_task*>(data);
    running_task = true;
    try {
      if (status == hipSuccess) queued->run();
    } catch (...) {
      or_report([&] { callback_exceptions::all().keep_current(queued->stream); });
    }
    running_task = false;
    process_state& state = *queued->made_in;
    add_finished(queued);
    --state.queued_tasks;
  };
  // Unlike hipLaunchHostFunc, this is in every ROCm, and calls back after a failure too, so the task never leaks.
  ++process().queued_tasks;
  const hipError_t status = hipStreamAddCallback(s.native, callback, task.get(), 0);
  if (status != hipSuccess) --process().queued_tasks;
  check_call(status, "hipStreamAddCallback", where);
  (void)task.release();  // the callback has it now
}

template <class Function>
struct function_task final : host_task {
  explicit function_task(Function&& f) : body(std::move(f)) {}
  void run() override { body(); }
  Function body;
};

template <class Function>
std::unique_ptr<function_task<Function>> make_host_task(Function function) {
  return std::make_unique<function_task<Function>>(std::move(function));
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
