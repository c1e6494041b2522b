// Copies contiguous bytes between any two kinds of memory.
#pragma once

#include <algorithm>
#include <cstring>
#include <hipbuf/detail/copy/host_copy.hpp>
#include <hipbuf/detail/copy/kernel_table.hpp>
#include <hipbuf/detail/copy/run_operation.hpp>
#include <hipbuf/detail/copy/staging.hpp>
#include <hipbuf/detail/runtime/mapped_ranges.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// No call of the runtime gets more bytes than this: some of its paths count in 32 bits.
inline constexpr std::size_t largest_call = 2048 * mebibyte;

/// Below this, waking threads costs more than they can save.
inline constexpr std::size_t smallest_staged_copy = 256 * kibibyte;

inline hipMemcpyKind direction(bool from_device, bool to_device) noexcept {
  return !from_device ? hipMemcpyHostToDevice : to_device ? hipMemcpyDeviceToDevice : hipMemcpyDeviceToHost;
}

[[gnu::noinline]] inline void queue_copy(std::byte* to, const std::byte* from, std::size_t bytes, hipMemcpyKind kind,
                                         const stream_info& s, call_site where) {
  for (std::size_t done = 0; done < bytes; done += largest_call) {
    check_call(hipMemcpyAsync(to + done, from + done, std::min(largest_call, bytes - done), kind, s.native),
               "hipMemcpyAsync", where);
  }
}

[[gnu::noinline]] inline void queue_peer_copy(std::byte* to, int to_device, const std::byte* from, int from_device,
                                              std::size_t bytes, const stream_info& s, call_site where) {
  // AMD would not capture a peer copy, but run it at once.
  if (is_capturing(s, where)) return queue_copy(to, from, bytes, hipMemcpyDeviceToDevice, s, where);
  for (std::size_t done = 0; done < bytes; done += largest_call) {
    check_call(hipMemcpyPeerAsync(to + done, to_device, from + done, from_device, std::min(largest_call, bytes - done),
                                  s.native),
               "hipMemcpyPeerAsync", where);
  }
}

/// Copies contiguous bytes that the stream's device reaches on both sides.
[[gnu::noinline]] inline void copy_by_kernel(const kernel_table& kernels, std::byte* to, const std::byte* from,
                                             std::size_t bytes, const stream_info& s, call_site where) {
  const std::size_t bits = 16 | bytes | reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
  const std::size_t word = bits & -bits;
  const std::size_t limit = word << 30U;  // the kernel counts in 31 bits
  for (std::size_t done = 0; done < bytes; done += limit) {
    const std::size_t words = std::min(limit, bytes - done) / word;
    move_work work{from + done, to + done, static_cast<unsigned>(word), 1, static_cast<unsigned>(words), {}, {}};
    work.axes[0] = {divisor(words), as_signed(word), as_signed(word)};
    check_call(kernels.pack(work, s.native), "launching a copy kernel", where);
  }
}

/// Whether a copy goes from the memory of one device to that of another.
inline bool crosses_devices(const access& from, const access& to) noexcept {
  return from.kind == memory_kind::device && to.kind == memory_kind::device && from.device != to.device;
}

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

/// Copies between pageable and device memory in the way that is faster.
inline void copy_pageable(const operation& op, std::byte* to, const std::byte* from, std::size_t bytes) {
  const bool upload = op.accesses[1].on_device();
  const auto copy_part = [&](std::size_t offset, std::size_t n, bool staged) {
    if (staged)
      return the_stager().carry_out(staged_linear_copy(op, to + offset, from + offset, n), op.stream, op.where);
    queue_copy(to + offset, from + offset, n, direction(!upload, upload), op.stream, op.where);
  };
  const auto call = [](const void* context, std::size_t offset, std::size_t n, bool staged) {
    (*static_cast<decltype(&copy_part)>(context))(offset, n, staged);
  };
  const std::size_t done = the_stager().run_if_faster(bytes, upload, call, &copy_part, op.stream, op.where);
  copy_part(done, bytes - done, false);
}

/// Copies contiguous bytes that lie in the two accesses of `op`.
[[gnu::noinline]] inline void copy_bytes(const operation& op, std::byte* to, const std::byte* from, std::size_t bytes) {
  const access& source = op.accesses[0];
  const access& target = op.accesses[1];
  if (op.on_host) return void(std::memcpy(to, from, bytes));
  bool by_host = !source.on_device() && !target.on_device();
  if (managed_copies_block && !by_host && !op.waits && source.kind != memory_kind::device &&
      target.kind != memory_kind::device && !is_capturing(op.stream, op.where)) {
    const bool reachable = (source.on_device() || source.mapped) && (target.on_device() || target.mapped);
    if (const kernel_table* const kernels = reachable ? library_kernels(op.where) : nullptr) {
      return copy_by_kernel(*kernels, to, from, bytes, op.stream, op.where);
    }
    by_host = true;
  }
  if (by_host) {
    return enqueue_host_task(make_host_task([=] { std::memcpy(to, from, bytes); }), op.stream, op.where);
  }
  if (crosses_devices(source, target)) {
    return queue_peer_copy(to, target.device, from, source.device, bytes, op.stream, op.where);
  }
  const bool pageable = source.kind == memory_kind::pageable || target.kind == memory_kind::pageable;
  // The runtime judges a range by its first byte, and fails on one that is only partly pinned.
  if (source.partly_pinned || target.partly_pinned) {
    const staged_linear_copy copy(op, to, from, bytes);
    if (!the_stager().run(copy, op.stream, op.where)) stage_on_heap(copy, op.stream, op.where);
  } else if (pageable && bytes >= smallest_staged_copy) {
    copy_pageable(op, to, from, bytes);
  } else {
    queue_copy(to, from, bytes, direction(source.on_device(), target.on_device()), op.stream, op.where);
  }
}

/// A stale view may seem to overlap whatever has its address now, so this comes before an overlap is blamed.
[[gnu::cold]] inline void require_current(std::initializer_list<section> sides, const call_options& how) {
  for (const section& side : sides) {
    access a{side};
    locate_by_tag(a, how.name, how.where);
  }
}

/// Copies all of one span to the start of another, which has the same length.
[[gnu::noinline]] inline void copy_span(const section& from, const section& to, const call_options& how) {
  if (from.data < to.end() && to.data < from.end()) {
    require_current({from, to}, how);
    fail<bounds_error>(how.where, "%s of %zu bytes whose source and destination overlap: they start %zu bytes apart",
                       how.name, from.element, magnitude(to.data - from.data));
  }
  access accesses[] = {{from}, {to, true}};
  run_operation(how, accesses, [](const operation& op, const void*) {
    const section& source = op.accesses[0].memory;
    copy_bytes(op, op.accesses[1].memory.data, source.data, source.element);
  });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
