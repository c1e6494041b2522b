// Moves pageable memory through a ring of pinned slots: threads copy one piece while the link carries another.
#pragma once

#include <algorithm>
#include <chrono>
#include <hipbuf/detail/base/environment.hpp>
#include <hipbuf/detail/copy/staged_copy.hpp>
#include <hipbuf/detail/copy/worker_pool.hpp>
#include <hipbuf/detail/memory/hip_calls.hpp>
#include <hipbuf/detail/runtime/handle.hpp>
#include <mutex>
#include <optional>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The process's ring and workers. One copy has them at a time, and keeps the link busy.
class stager final : public service {
 public:
  /// The members below `run` are for whoever holds this lock. A copy of `bytes` waits for each holder about as long as
  /// it would take without them, and then does without: the holder's stream may be waiting for this very thread.
  [[nodiscard]] std::unique_lock<std::timed_mutex> take_turn(std::size_t bytes, call_site where) {
    std::unique_lock lock(lock_, std::try_to_lock);
    const std::chrono::nanoseconds patience(bytes / slow_bytes_a_nanosecond);
    for (unsigned waits = 0; !lock && waits < most_waits; ++waits) {
      const unsigned holder = turns_;
      // ThreadSanitizer does not follow a wait by the steady clock.
      if (!lock.try_lock_until(std::chrono::system_clock::now() + patience) && holder == turns_) break;
    }
    if (!lock) return lock;
    ++turns_;
    read_settings(where);
    return lock;
  }

  /// Carries out `copy` and waits for it, or returns false with nothing done.
  bool run(const staged_copy& copy, const stream_info& s, call_site where) {
    const auto turn = take_turn(copy.pieces * copy.piece_bytes, where);
    if (!turn || !has_ring(s, where)) return false;
    carry_out(copy, s, where);
    return true;
  }

  /// What HIPBUF_STAGING says.
  [[nodiscard]] std::optional<bool> asked() const noexcept { return asked_; }

  /// Whether there are a ring and workers for a copy of that size.
  [[nodiscard]] bool can_speed_up(std::size_t bytes, const stream_info& s, call_site where) {
    return workers_for(bytes) != 0 && has_ring(s, where);
  }

  void carry_out(const staged_copy& copy, const stream_info& s, call_site where) {
    const std::size_t workers = workers_for(copy.pieces * copy.piece_bytes);
    // Workers spin, so they are not called until the earlier work is done.
    if (workers != 0) wait_for_stream(s, where);
    const relaxed_capture relaxed(where);
    if (std::exchange(event_device_, s.device) != s.device) forget_events();
    copy_ = &copy;
    workers_.begin(run_task, this);
    try {
      run_pipeline(workers, s, where);
    } catch (...) {
      workers_.end();
      wait_ignoring_errors(s);
      throw;
    }
    workers_.end();
    if (copy.upload) wait_for_stream(s, where);
  }

  /// Lends the workers to `tasks` calls of `task`, which together touch that many bytes.
  void share_out(void (*task)(void*, std::size_t) noexcept, void* job, std::size_t tasks, std::size_t bytes) {
    workers_.begin(task, job);
    workers_.release(tasks);
    workers_.wake(workers_for(bytes));
    while (!workers_.caught_up()) workers_.help();
    workers_.end();
  }

  void release_idle(memory_kind kind, int /*device*/) override {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (lock.owns_lock() && kind == memory_kind::pinned) give_back();
  }

  void shut_down() override {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock.owns_lock()) return;  // the process is exiting in the middle of a copy
    threads_ = 0;

    give_back();
  }

 private:
  static constexpr std::size_t ring_bytes = 32 * mebibyte;
  static constexpr std::size_t most_slots = 8;
  static constexpr std::size_t thread_share = 96 * kibibyte;  ///< The least that is worth waking a thread for.
  static constexpr std::size_t default_threads = 16;
  static constexpr std::size_t slow_bytes_a_nanosecond = 4;
  static constexpr unsigned most_waits = 64;

  void read_settings(call_site where) {
    if (threads_ != 0) return;
    const std::optional<std::size_t> staging = number_from_environment("HIPBUF_STAGING", where);
    asked_ = staging ? std::optional(*staging != 0) : std::nullopt;
    threads_ =
        std::max<std::size_t>(1, number_from_environment("HIPBUF_COPY_THREADS", where).value_or(default_threads));
  }

  std::size_t workers_for(std::size_t bytes) noexcept {
    // Each thread that is woken costs the caller a microsecond or two.
    const std::size_t useful = std::min({threads_, bytes / thread_share, 8 + bytes / mebibyte});
    return useful < 2 ? 0 : workers_.start_workers(std::min(useful, bound_cpus()) - 1);
  }

  bool has_ring(const stream_info& s, call_site where) {
    if (ring_ != nullptr) return true;
    ring_ = try_hip_allocate(memory_kind::pinned, ring_bytes, where);
    ring_device_ = s.device;
    return ring_ != nullptr;
  }

  void forget_events() noexcept {
    for (handle& event : events_) event.reset();
  }

  void give_back() {
    workers_.join_workers();
    forget_events();
    if (ring_ == nullptr) return;
    const device_scope scope(ring_device_);
    hip_free(memory_kind::pinned, std::exchange(ring_, nullptr));
  }

  [[nodiscard]] std::size_t slots() const noexcept { return std::min(most_slots, ring_bytes / copy_->piece_bytes); }

  [[nodiscard]] std::byte* slot_of(std::size_t piece) const noexcept {
    return ring_ + piece % slots() * copy_->piece_bytes;
  }

  static void run_task(void* job, std::size_t number) noexcept {
    stager& self = *static_cast<stager*>(job);
    const std::size_t piece = number / self.copy_->tasks_per_piece;
    self.copy_->on_host(piece, number % self.copy_->tasks_per_piece, self.slot_of(piece));
    self.tasks_left_[piece % most_slots].fetch_sub(1, std::memory_order_release);
  }

  /// Takes each piece through its two legs, the host's and the device's, with as many under way as there are slots. The
  /// last pieces of an upload are only queued.
  void run_pipeline(std::size_t workers, const stream_info& s, call_site where) {
    const bool upload = copy_->upload;
    const std::size_t pieces = copy_->pieces;
    const auto begin = [&](bool on_host, std::size_t piece) {
      if (on_host) {
        tasks_left_[piece % most_slots].store(copy_->tasks_per_piece, std::memory_order_relaxed);
        return workers_.release(copy_->tasks_per_piece);
      }
      copy_->on_device(piece, slot_of(piece), memory_kind::pinned);
      if (upload && piece + slots() >= pieces) return;  // nothing waits for its slot
      handle& event = events_[piece % most_slots];
      if (!event) event = make_event(s.device, where, false);
      check_call(hipEventRecord(as_event(event), s.native), "hipEventRecord", where);
    };
    const auto done = [&](bool on_host, std::size_t piece, bool host_idle) {
      if (on_host) return tasks_left_[piece % most_slots].load(std::memory_order_acquire) == 0;
      hipEvent_t event = as_event(events_[piece % most_slots]);
      if (host_idle) wait_for_event(event, where);
      return host_idle || check_query(hipEventQuery(event), "hipEventQuery", where);
    };
    for (std::size_t started = 0, handed = 0, finished = 0; (upload ? handed : finished) < pieces;) {
      const bool host_idle = upload ? handed == started : finished == handed;
      if (started < std::min(pieces, finished + slots())) {
        begin(upload, started++);
        if (started == (upload ? std::min(pieces, slots()) : 1)) workers_.wake(workers);
      } else if (handed < started && done(upload, handed, host_idle)) {
        begin(!upload, handed++);
      } else if (finished < handed && (!upload || started < pieces) && done(!upload, finished, host_idle)) {
        ++finished;
      } else if (upload || handed == pieces || workers < 3) {  // or a piece that arrives would wait for this thread
        workers_.help();
      }
    }
  }

  std::timed_mutex lock_;
  std::atomic<unsigned> turns_{0};
  worker_pool workers_;
  std::size_t threads_ = 0;  ///< The most that may copy, the caller included; 0 until the settings are read.
  std::optional<bool> asked_;
  handle events_[most_slots];
  int event_device_ = 0;
  std::byte* ring_ = nullptr;
  int ring_device_ = 0;
  const staged_copy* copy_ = nullptr;
  std::atomic<std::size_t> tasks_left_[most_slots] = {};
};

HIPBUF_DETAIL_SHARED inline stager& the_stager() {
  static auto* const one = start_service<stager>();
  return *one;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
