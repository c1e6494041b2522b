// Copies contiguous bytes between pageable and device memory, staged or by the runtime, whichever is faster.
#pragma once

#include <algorithm>
#include <array>
#include <ctime>
#include <hipbuf/detail/copy/host_copy.hpp>
#include <hipbuf/detail/copy/queued_copy.hpp>
#include <hipbuf/detail/copy/staging.hpp>
#include <hipbuf/detail/copy/staging_trials.hpp>
#include <hipbuf/detail/memory/operation.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Below this, waking threads costs more than they can save.
inline constexpr std::size_t smallest_staged_copy = 256 * kibibyte;

class staged_linear_copy final : public staged_copy {
 public:
  staged_linear_copy(const operation& op, std::byte* to, const std::byte* from, std::size_t bytes) noexcept
      : staged_copy(op.accesses[1].on_device(), piece_for(bytes), task_for(bytes, op.accesses[1].on_device())),
        op_(op),
        to_(to),
        from_(from),
        bytes_(bytes) {
    pieces = divide_up(bytes, piece_bytes);
    tasks_per_piece = divide_up(piece_bytes, task_bytes);
  }

  void do_on_host(std::size_t piece, std::size_t task, std::byte* slot) const noexcept override {
    const std::size_t inside = task * task_bytes;
    if (inside >= size_of(piece)) return;
    const std::size_t offset = piece * piece_bytes + inside;
    copy_past_cache(upload ? slot + inside : to_ + offset, upload ? from_ + offset : slot + inside,
                    std::min(task_bytes, size_of(piece) - inside));
  }

  void do_on_device(std::size_t piece, std::byte* slot, memory_kind /*slot_kind*/) const override {
    const std::size_t offset = piece * piece_bytes;
    queue_copy(upload ? to_ + offset : slot, upload ? slot : from_ + offset, size_of(piece), direction(!upload, upload),
               op_.stream, op_.where);
  }

 private:
  /// Each piece costs the link some microseconds, and nothing overlaps with the first and the last.
  static std::size_t piece_for(std::size_t bytes) noexcept {
    const std::size_t quarter = round_up(divide_up(bytes, 4), 128 * kibibyte);
    return std::min(quarter, std::clamp(round_up(bytes / 16, mebibyte), mebibyte, largest_piece));
  }

  /// The last piece of a short download should keep all threads busy.
  static std::size_t task_for(std::size_t bytes, bool up) noexcept {
    return (up || bytes > 16 * mebibyte ? 64 : 16) * kibibyte;
  }

  [[nodiscard]] std::size_t size_of(std::size_t piece) const noexcept {
    return std::min(piece_bytes, bytes_ - piece * piece_bytes);
  }

  const operation& op_;
  std::byte* to_;
  const std::byte* from_;
  std::size_t bytes_;
};

/// Only the holder of a turn at the stager uses it.
class staging_trials final : public service {
 public:
  HIPBUF_DETAIL_SHARED static staging_trial& of(bool upload, std::size_t bytes) {
    static auto* const all = start_service<staging_trials>();
    if (all->outdated_.exchange(false)) all->trials_ = {};
    return all->trials_[upload ? 1 : 0][staging_trial::size_class(bytes)];
  }

  void shut_down() override { outdated_ = true; }

 private:
  std::atomic<bool> outdated_{false};
  std::array<std::array<staging_trial, staging_trial::size_classes>, 2> trials_{};
};

inline double seconds_now() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

inline void copy_pageable(const operation& op, std::byte* to, const std::byte* from, std::size_t bytes) {
  const bool upload = op.accesses[1].on_device();
  std::size_t done = 0;
  const auto copy_next = [&](std::size_t n, bool staged) {
    if (staged) {
      the_stager().carry_out(staged_linear_copy(op, to + done, from + done, n), op.stream, op.where);
    } else {
      queue_copy(to + done, from + done, n, direction(!upload, upload), op.stream, op.where);
    }
    done += n;
  };
  if (const auto turn = the_stager().take_turn(bytes, op.where)) {
    staging_trial& trial = staging_trials::of(upload, bytes);
    const std::optional<bool> asked = the_stager().asked();
    const auto wanted = [&] { return asked.value_or(!trial.is_over() || trial.stages()); };
    if (wanted() && the_stager().can_speed_up(bytes, op.stream, op.where)) {
      const std::size_t part = std::min(bytes, staging_trial::longest);
      while (!asked && !trial.is_over() && bytes - done >= part) {
        wait_for_stream(op.stream, op.where);
        const double start = seconds_now();
        copy_next(part, trial.stages());
        wait_for_stream(op.stream, op.where);
        trial.note(part, seconds_now() - start);
      }
      if (done != bytes && wanted()) copy_next(bytes - done, true);
    }
  }
  copy_next(bytes - done, false);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
