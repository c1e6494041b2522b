// Moves pageable memory through a ring of pinned slots: threads copy one piece while the link carries another.
#pragma once

#include <hipbuf/detail/allocate.hpp>
#include <hipbuf/detail/crew.hpp>
#include <hipbuf/detail/environment.hpp>

namespace hipbuf::detail {

/// A copy between pageable and device memory, cut into pieces that fit a slot, and those into tasks for threads.
struct staged_copy {
  static constexpr std::size_t slot_bytes = 4 * mebibyte;
  static constexpr std::size_t thread_share = 256 * kibibyte;  ///< The least that is worth waking a thread for.

  bool upload = false;
  std::size_t piece_bytes = 0;
  std::size_t task_bytes = 0;
  std::size_t pieces = 0;
  std::size_t tasks_per_piece = 0;

  /// A short copy gets short pieces, since nothing overlaps with its first and its last.
  staged_copy(bool is_upload, std::size_t bytes) noexcept
      : upload(is_upload),
        piece_bytes(lesser(round_up(bytes / 8 + 1, thread_share), slot_bytes)),
        task_bytes(lesser(piece_bytes / 4, thread_share)) {}

  /// Copies part of a piece between pageable memory and its slot.
  virtual void on_host(std::size_t piece, std::size_t task, std::byte* slot) const noexcept = 0;
  /// Queues the copy of a piece between its slot and the device.
  virtual void on_device(std::size_t piece, std::byte* slot, memory_kind slot_kind) const = 0;

 protected:
  ~staged_copy() = default;
};

/// Carries out a copy with no pinned memory and no threads.
[[gnu::cold, gnu::noinline]] inline void stage_on_heap(const staged_copy& copy, const stream_info& s, call_site where) {
  struct heap_slot {
    std::byte bytes[staged_copy::slot_bytes];
  };
  const scoped slot(new heap_slot);
  try {
    for (std::size_t piece = 0; piece < copy.pieces; ++piece) {
      for (const bool host_turn : {copy.upload, !copy.upload}) {
        for (std::size_t t = 0; host_turn && t < copy.tasks_per_piece; ++t) copy.on_host(piece, t, slot->bytes);
        if (host_turn) continue;
        copy.on_device(piece, slot->bytes, memory_kind::pageable);
        check_call(hipStreamSynchronize(s.native), "hipStreamSynchronize", where);
      }
    }
  } catch (...) {
    drain_quietly(s);
    throw;
  }
}

/// The process's ring and workers. One copy has them at a time; the others do without rather than wait, since the
/// link is busy anyway and a wait would tie unrelated streams together.
class stager final : public service {
 public:
  /// Carries out `copy` and waits for it, or returns false with nothing done. A contiguous copy is taken on only
  /// where that beats the runtime, which needs workers.
  [[gnu::noinline]] bool run(const staged_copy& copy, bool contiguous, const stream_info& s, call_site where) {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock.owns_lock()) return false;
    if (threads_ == 0) {
      stages_contiguous_ = number_from_environment("HIPBUF_STAGING", where).value_or(on_nvidia) != 0;
      threads_ = greater(1, number_from_environment("HIPBUF_COPY_THREADS", where).value_or(default_threads));
    }
    if (contiguous && !stages_contiguous_) return false;
    const std::size_t useful = lesser(threads_, copy.pieces * copy.piece_bytes / staged_copy::thread_share);
    const std::size_t workers = useful < 2 ? 0 : crew_.hire(lesser(useful, bound_cpus()) - 1);
    if (contiguous && workers == 0) return false;
    if (ring_ == nullptr) {
      ring_ = try_allocate(memory_kind::pinned, slots * staged_copy::slot_bytes, where);
      ring_device_ = s.device;
      if (ring_ == nullptr) return false;
    }
    // Workers spin, so they are not called until the earlier work is done.
    if (workers != 0) check_call(hipStreamSynchronize(s.native), "hipStreamSynchronize", where);
    copy_ = &copy;
    crew_.begin(run_task, this, workers);
    try {
      pump(s, where);
    } catch (...) {
      crew_.end();
      drain_quietly(s);
      throw;
    }
    crew_.end();
    return true;
  }

  void make_room(memory_kind kind, int /*device*/) override {
    if (kind == memory_kind::pinned) shut_down();
  }

  void shut_down() override {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock.owns_lock()) return;  // the process is exiting, or short of memory, in the middle of a copy
    crew_.dismiss();
    threads_ = 0;
    if (ring_ == nullptr) return;
    const device_scope scope(ring_device_);
    deallocate(memory_kind::pinned, std::exchange(ring_, nullptr));
  }

 private:
  static constexpr std::size_t slots = 8;
  static constexpr std::size_t default_threads = 16;

  [[nodiscard]] std::byte* slot_of(std::size_t piece) const noexcept {
    return ring_ + piece % slots * copy_->piece_bytes;
  }

  static void run_task(void* job, std::size_t number) noexcept {
    stager& self = *static_cast<stager*>(job);
    const std::size_t piece = number / self.copy_->tasks_per_piece;
    self.copy_->on_host(piece, number % self.copy_->tasks_per_piece, self.slot_of(piece));
    self.tasks_left_[piece % slots].fetch_sub(1, std::memory_order_release);
  }

  /// Takes each piece through its two legs, the host's and the device's, with as many under way as there are slots.
  void pump(const stream_info& s, call_site where) {
    handle events[slots];
    const auto begin = [&](bool on_host, std::size_t piece) {
      if (on_host) {
        tasks_left_[piece % slots].store(copy_->tasks_per_piece, std::memory_order_relaxed);
        return crew_.release(copy_->tasks_per_piece);
      }
      handle& event = events[piece % slots];
      if (!event) event = make_event(s.device, where);
      copy_->on_device(piece, slot_of(piece), memory_kind::pinned);
      check_call(hipEventRecord(as_event(event), s.native), "hipEventRecord", where);
    };
    const auto done = [&](bool on_host, std::size_t piece, bool host_idle) {
      if (on_host) return tasks_left_[piece % slots].load(std::memory_order_acquire) == 0;
      hipEvent_t event = as_event(events[piece % slots]);
      return check_query(host_idle ? hipEventSynchronize(event) : hipEventQuery(event), "waiting for a slot", where);
    };
    const bool upload = copy_->upload;
    for (std::size_t started = 0, handed = 0, finished = 0; finished < copy_->pieces;) {
      const bool host_idle = upload ? handed == started : finished == handed;
      if (started < lesser(copy_->pieces, finished + slots)) {
        begin(upload, started++);
      } else if (handed < started && done(upload, handed, host_idle)) {
        begin(!upload, handed++);
      } else if (finished < handed && done(!upload, finished, host_idle)) {
        ++finished;
      } else {
        crew_.help();
      }
    }
  }

  std::mutex lock_;
  crew crew_;
  std::size_t threads_ = 0;  ///< The most that may copy, the caller included; 0 until the settings are read.
  bool stages_contiguous_ = false;
  std::byte* ring_ = nullptr;
  int ring_device_ = 0;
  const staged_copy* copy_ = nullptr;
  std::atomic<std::size_t> tasks_left_[slots] = {};
};

HIPBUF_DETAIL_SHARED inline stager& the_stager() {
  static auto* const one = start_service<stager>();
  return *one;
}

}  // namespace hipbuf::detail
