// Worker threads for host copies. They make no HIP call, so they touch no device.
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <hipbuf/detail/base/release.hpp>

#include <algorithm>
#include <atomic>
#include <hipbuf/detail/base/sizes.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The CPUs that the calling thread is bound to, which threads that it starts inherit.
inline std::size_t bound_cpus() noexcept {
  cpu_set_t sets[8];
  return sched_getaffinity(0, sizeof sets, sets) == 0 ? static_cast<std::size_t>(CPU_COUNT_S(sizeof sets, sets)) : 1;
}

/// Runs numbered tasks for one caller at a time, which releases them in order and runs some itself.
/// Workers spin while there is a job, since tasks take microseconds, and sleep between jobs.
class worker_pool {
 public:
  static constexpr std::size_t max_workers = 63;
  using task = void (*)(void* job, std::size_t number) noexcept;

  worker_pool() noexcept = default;
  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;
  ~worker_pool() { join_workers(); }

  /// Starts threads until there are `n`, and gives how many of those could be had.
  std::size_t start_workers(std::size_t n) noexcept {
    n = std::min(n, max_workers);
    while (started_ < n && pthread_create(&threads_[started_], nullptr, work, this) == 0) ++started_;
    return std::min(n, started_);
  }

  void join_workers() noexcept {
    stopping_ = true;
    wake(started_);
    for (; started_ > 0; --started_) pthread_join(threads_[started_ - 1], nullptr);
    stopping_ = false;
  }

  /// Begins a job, whose tasks are numbered from 0.
  void begin(task run, void* job) noexcept {
    run_ = run;
    job_ = job;
    first_ = released_.load(std::memory_order_relaxed);
    busy_ = true;
  }

  /// Wakes that many workers in one call, which neither a semaphore nor the standard library can.
  void wake(std::size_t workers) noexcept {
    if (workers == 0) return;
    ++calls_;
    syscall(SYS_futex, &calls_, FUTEX_WAKE_PRIVATE, static_cast<int>(workers), nullptr, nullptr, 0);
  }

  /// Lets the next `n` tasks run.
  void release(std::size_t n) noexcept { released_.fetch_add(n, std::memory_order_release); }

  /// Runs a released task, or gives way if there is none.
  void help() noexcept {
    std::size_t number = claimed_.load(std::memory_order_relaxed);
    if (number >= released_.load(std::memory_order_acquire)) return void(sched_yield());
    if (!claimed_.compare_exchange_weak(number, number + 1, std::memory_order_relaxed)) return;
    run_(job_, number - first_);
    finished_.fetch_add(1, std::memory_order_release);
  }

  /// Whether every released task has run.
  [[nodiscard]] bool caught_up() const noexcept {
    return finished_.load(std::memory_order_acquire) == released_.load(std::memory_order_relaxed);
  }

  /// Ends the job, after its released tasks.
  void end() noexcept {
    while (!caught_up()) help();
    busy_ = false;
  }

 private:
  static void* work(void* argument) noexcept {
    worker_pool& self = *static_cast<worker_pool*>(argument);
    for (unsigned seen = self.calls_; !self.stopping_; seen = self.calls_) {
      while (self.busy_) self.help();
      syscall(SYS_futex, &self.calls_, FUTEX_WAIT_PRIVATE, seen, nullptr, nullptr, 0);
    }
    return nullptr;
  }

  // The counts run on across jobs, so a worker that wakes late cannot claim a task of a job that has ended.
  alignas(64) std::atomic<std::size_t> claimed_{0};
  std::atomic<std::size_t> released_{0};
  std::atomic<bool> busy_{false};
  alignas(64) std::atomic<std::size_t> finished_{0};
  alignas(64) std::atomic<unsigned> calls_{0};
  std::atomic<bool> stopping_{false};
  task run_ = nullptr;
  void* job_ = nullptr;
  std::size_t first_ = 0;
  std::size_t started_ = 0;
  pthread_t threads_[max_workers] = {};
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
