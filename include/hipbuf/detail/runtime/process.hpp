// The state that a process has once.
#pragma once

#include <hipbuf/detail/base/dispatch.hpp>

#include <atomic>
#include <cstdint>
#include <hipbuf/detail/runtime/stream_observer.hpp>
#include <mutex>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline constexpr int max_devices = 128;

/// Something that the library starts on first need and keeps, such as a cache or worker threads.
struct service {
  service* next = nullptr;
  /// Gives back idle memory of that kind and device, before an allocation fails.
  virtual void release_idle(memory_kind /*kind*/, int /*device*/) {}
  /// Gives back everything. The service must start again when next needed.
  virtual void shut_down() = 0;
  /// The last chance to call HIP or to join a thread.
  virtual void at_exit() { dispatch<&service::shut_down>(*this); }

 protected:
  ~service() = default;
};

struct host_task;

/// It is never destroyed, since globals that use it may be destroyed at any time.
struct process_state {
  /// Set once HIP must not be called: at exit, when it may be torn down already, and in a forked child.
  /// Destructors then do nothing.
  std::atomic<bool> exiting{false};
  std::atomic<bool> forked{false};                 ///< In a forked child, where any lock may be held for good.
  std::atomic<bool> knows_foreign_streams{false};  ///< A non-blocking one, whose capture nothing would show.
  std::atomic<bool> end_scheduled{false};          ///< See program_end.hpp.
  std::atomic<int> device_count{0};
  std::atomic<stream_observer*> observing{nullptr};
  /// Each throws an error that was left behind on a stream or, with `whole_device`, on any of its device.
  using fault_check = void (*)(const stream_info&, bool whole_device, call_site);
  std::atomic<fault_check> kernel_faults{nullptr};
  std::atomic<fault_check> callback_faults{nullptr};
  std::atomic<std::size_t> queued_tasks{0};
  std::atomic<host_task*> finished_tasks{nullptr};
  std::atomic<service*> services{nullptr};
  std::atomic<stream_state*> null_streams[max_devices] = {};

  std::mutex lock;  ///< Guards the rest. No HIP call is made under it.
  std::uint64_t last_stream_id = 0;
  stream_state* streams = nullptr;

  void add(service* s) noexcept {
    s->next = services.load();
    while (!services.compare_exchange_weak(s->next, s)) {
    }
  }
};

HIPBUF_DETAIL_SHARED inline constinit std::atomic<process_state*> process_instance{nullptr};

[[gnu::cold]] inline process_state& start_process() {
  auto* const fresh = new process_state;
  process_state* first = nullptr;
  if (process_instance.compare_exchange_strong(first, fresh)) return *fresh;
  delete fresh;
  return *first;
}

inline process_state& process() {
  process_state* const state = process_instance.load(std::memory_order_acquire);
  return state != nullptr ? *state : start_process();
}

inline stream_observer* active_stream_observer() { return process().observing.load(std::memory_order_acquire); }

/// The one `Service` of the process, made on first use.
template <class Service, class... Arguments>
Service* start_service(Arguments... arguments) {
  auto* const s = new Service(arguments...);
  process().add(s);
  return s;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
