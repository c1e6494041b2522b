// The state that a process has once, and its end at exit and in a forked child.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <hipbuf/detail/observer.hpp>
#include <hipbuf/detail/records.hpp>
#include <mutex>
#include <vector>

namespace hipbuf::detail {

inline constexpr int max_devices = 128;

/// Something that the library starts on first need and keeps: a cache, a default pool, worker threads.
struct service {
  service* next = nullptr;
  /// Gives back idle memory of that kind and device, before an allocation fails.
  virtual void make_room(memory_kind /*kind*/, int /*device*/) {}
  /// Gives back everything. The service must start again when next needed.
  virtual void shut_down() = 0;
  /// The last chance to call HIP or to join a thread.
  virtual void at_exit() { shut_down(); }

 protected:
  ~service() = default;
};

/// What the rest of the library asks of the pools, if there are any. Were these virtual, g++ would guess their one
/// target, and compile the whole pool into files that do not use it.
struct pool_directory {
  /// Whether `address` is in a pool.
  bool (*recycles)(const std::byte* address);
  /// What pools hold of that memory, as a clause for an error's message.
  std::string (*holdings)(memory_kind kind, int device);
};

struct kernel_table;
struct host_task;

/// It is never destroyed, since globals that use it may be destroyed at any time.
struct runtime {
  /// Set once HIP must not be called: at exit, when it may be torn down already, and in a forked child.
  /// Destructors then do nothing.
  std::atomic<bool> gone{false};
  std::atomic<bool> forked{false};  ///< In a forked child, where any lock may be held for good.
  std::atomic<int> device_count{0};
  std::atomic<observer*> watcher{nullptr};      ///< Set in checked mode.
  std::atomic<pool_directory*> pools{nullptr};  ///< Set once there is a pool.
  std::atomic<kernel_table*> kernels{nullptr};
  std::atomic<host_task*> finished_tasks{nullptr};
  std::atomic<service*> services{nullptr};
  std::atomic<stream_state*> null_streams[max_devices] = {};

  std::mutex lock;  ///< Guards the rest. No HIP call is made under it.
  std::uint64_t last_stream_id = 0;
  stream_state* streams = nullptr;
  allocation* spare_records = nullptr;
  std::size_t record_bytes = 0;
  std::vector<allocation*> pinned;  ///< The library's live pinned memory, by address.

  void add(service* s) noexcept {
    s->next = services.load();
    while (!services.compare_exchange_weak(s->next, s)) {
    }
  }
};

[[gnu::noinline]] HIPBUF_DETAIL_SHARED inline runtime& the_runtime() {
  static auto* const state = new runtime;
  return *state;
}

inline observer* watcher() { return the_runtime().watcher.load(std::memory_order_acquire); }

/// The one `Service` of the process, made on first use.
template <class Service>
Service* start_service() {
  auto* const s = new Service;
  the_runtime().add(s);
  return s;
}

/// Call after HIP has started, so that our exit handler runs before the one that tears HIP down.
[[gnu::noinline]] HIPBUF_DETAIL_SHARED inline void watch_for_exit() {
  [[maybe_unused]] static const bool watching = [] {
    (void)pthread_atfork(nullptr, nullptr, [] { the_runtime().gone = the_runtime().forked = true; });
    return std::atexit([] {
             runtime& state = the_runtime();
             if (state.gone) return;
             for (service* s = state.services; s != nullptr; s = s->next) or_report([&] { s->at_exit(); });
             state.gone = true;
           }) == 0;
  }();
}

}  // namespace hipbuf::detail
