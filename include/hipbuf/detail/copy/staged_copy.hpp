// A copy of pageable memory, cut up to go through slots.
#pragma once

#include <algorithm>
#include <hipbuf/detail/memory/hip_calls.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A copy between pageable and device memory, cut into pieces that fit a slot, and those into tasks for threads.
struct staged_copy {
  static constexpr std::size_t largest_piece = 8 * mebibyte;

  bool upload = false;
  std::size_t piece_bytes = 0;
  std::size_t task_bytes = 0;
  std::size_t pieces = 0;
  std::size_t tasks_per_piece = 0;

  staged_copy(bool is_upload, std::size_t piece, std::size_t task) noexcept
      : upload(is_upload), piece_bytes(piece), task_bytes(task) {}

  /// Copies part of a piece between pageable memory and its slot.
  void on_host(std::size_t piece, std::size_t task, std::byte* slot) const noexcept {
    dispatch<&staged_copy::do_on_host>(*this, piece, task, slot);
  }
  /// Queues the copy of a piece between its slot and the device.
  void on_device(std::size_t piece, std::byte* slot, memory_kind slot_kind) const {
    dispatch<&staged_copy::do_on_device>(*this, piece, slot, slot_kind);
  }

 protected:
  ~staged_copy() = default;

 private:
  virtual void do_on_host(std::size_t piece, std::size_t task, std::byte* slot) const noexcept = 0;
  virtual void do_on_device(std::size_t piece, std::byte* slot, memory_kind slot_kind) const = 0;
};

/// Carries out a copy with no pinned memory and no threads.
[[gnu::cold]] inline void stage_on_heap(const staged_copy& copy, const stream_info& s, call_site where) {
  struct heap_slot {
    std::byte bytes[staged_copy::largest_piece];
  };
  const std::unique_ptr<heap_slot> slot(new heap_slot);  // NOLINT(modernize-make-unique): it would zero the bytes
  try {
    for (std::size_t piece = 0; piece < copy.pieces; ++piece) {
      for (const bool host_turn : {copy.upload, !copy.upload}) {
        for (std::size_t t = 0; host_turn && t < copy.tasks_per_piece; ++t) copy.on_host(piece, t, slot->bytes);
        if (host_turn) continue;
        copy.on_device(piece, slot->bytes, memory_kind::pageable);
        wait_for_stream(s, where);
      }
    }
  } catch (...) {
    wait_ignoring_errors(s);
    throw;
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
