// Worker threads for host copies. They make no HIP call, so they touch no device.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include <atomic>
#include <hipbuf/detail/sizes.hpp>

namespace hipbuf::detail {

/// The CPUs that the calling thread is bound to, which threads that it starts inherit.
inline std::size_t bound_cpus() noexcept {
  cpu_set_t sets[8];
  return sched_getaffinity(0, sizeof sets, sets) == 0 ? static_cast<std::size_t>(CPU_COUNT_S(sizeof sets, sets)) : 1;
}

/// Runs numbered tasks for one leader at a time, who releases them in order and runs some itself.
/// Workers spin while there is a job, since tasks take microseconds, and sleep between jobs.
class crew {
 public:
  static constexpr std::size_t max_workers = 63;
  using task = void (*)(void* job, std::size_t number) noexcept;

  crew() noexcept { sem_init(&call_, 0, 0); }
  crew(const crew&) = delete;
  crew& operator=(const crew&) = delete;
  ~crew() {
    dismiss();
    sem_destroy(&call_);
  }

  /// Starts threads until there are `n`, and gives how many of those could be had.
  std::size_t hire(std::size_t n) noexcept {
    n = lesser(n, max_workers);
    while (hired_ < n && pthread_create(&threads_[hired_], nullptr, work, this) == 0) ++hired_;
    return lesser(n, hired_);
  }

  void dismiss() noexcept {
    leaving_ = true;
    for (std::size_t i = 0; i < hired_; ++i) sem_post(&call_);
    for (; hired_ > 0; --hired_) pthread_join(threads_[hired_ - 1], nullptr);
    leaving_ = false;
  }

  /// Begins a job, whose tasks are numbered from 0, and wakes that many workers.
  void begin(task run, void* job, std::size_t workers) noexcept {
    run_ = run;
    job_ = job;
    first_ = released_.load(std::memory_order_relaxed);
    to_wake_ = as_signed(workers);
    busy_ = true;
    wake_one();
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
    to_wake_ = 0;
    while (!caught_up()) help();
    busy_ = false;
  }

 private:
  // A wake-up costs its sender microseconds, so each worker passes on two and the leader sends only one.
  void wake_one() noexcept {
    if (to_wake_.fetch_sub(1) > 0) sem_post(&call_);
  }

  static void* work(void* argument) noexcept {
    crew& self = *static_cast<crew*>(argument);
    while (sem_wait(&self.call_) != 0 || !self.leaving_) {
      self.wake_one();
      self.wake_one();
      while (self.busy_) self.help();
    }
    return nullptr;
  }

  // The counts run on across jobs, so a worker that wakes late cannot claim a task of a job that has ended.
  alignas(64) std::atomic<std::size_t> claimed_{0};
  std::atomic<std::size_t> released_{0};
  std::atomic<bool> busy_{false};
  alignas(64) std::atomic<std::size_t> finished_{0};
  alignas(64) std::atomic<std::ptrdiff_t> to_wake_{0};
  std::atomic<bool> leaving_{false};
  task run_ = nullptr;
  void* job_ = nullptr;
  std::size_t first_ = 0;
  std::size_t hired_ = 0;
  sem_t call_{};
  pthread_t threads_[max_workers] = {};
};

}  // namespace hipbuf::detail
