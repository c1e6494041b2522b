// Copies contiguous bytes between any two kinds of memory.
#pragma once

#include <cstring>
#include <hipbuf/detail/host_copy.hpp>
#include <hipbuf/detail/staging.hpp>

namespace hipbuf::detail {

/// No call of the runtime gets more bytes than this: some of its paths count in 32 bits.
inline constexpr std::size_t largest_call = 2048 * mebibyte;

/// Below this, waking threads costs more than they save. In a download they have nothing to do at first.
constexpr std::size_t smallest_staged_copy(bool upload) noexcept { return (upload ? 1 : 2) * mebibyte; }

inline hipMemcpyKind direction(bool from_device, bool to_device) noexcept {
  return !from_device ? hipMemcpyHostToDevice : to_device ? hipMemcpyDeviceToDevice : hipMemcpyDeviceToHost;
}

[[gnu::noinline]] inline void queue_copy(std::byte* to, const std::byte* from, std::size_t bytes, hipMemcpyKind kind,
                                         const stream_info& s, call_site where) {
  for (std::size_t done = 0; done < bytes; done += largest_call) {
    check_call(hipMemcpyAsync(to + done, from + done, lesser(largest_call, bytes - done), kind, s.native),
               "hipMemcpyAsync", where);
  }
}

[[gnu::noinline]] inline void queue_peer_copy(std::byte* to, int to_device, const std::byte* from, int from_device,
                                              std::size_t bytes, const stream_info& s, call_site where) {
  for (std::size_t done = 0; done < bytes; done += largest_call) {
    check_call(hipMemcpyPeerAsync(to + done, to_device, from + done, from_device, lesser(largest_call, bytes - done),
                                  s.native),
               "hipMemcpyPeerAsync", where);
  }
}

/// Whether a copy goes from the memory of one device to that of another.
inline bool crosses_devices(const access& from, const access& to) noexcept {
  return from.kind == memory_kind::device && to.kind == memory_kind::device && from.device != to.device;
}

class staged_linear_copy final : public staged_copy {
 public:
  staged_linear_copy(const operation& op, std::byte* to, const std::byte* from, std::size_t bytes) noexcept
      : staged_copy(op.accesses[1].on_device(), bytes), op_(op), to_(to), from_(from), bytes_(bytes) {
    pieces = divide_up(bytes, piece_bytes);
    tasks_per_piece = divide_up(piece_bytes, task_bytes);
  }

  void on_host(std::size_t piece, std::size_t task, std::byte* slot) const noexcept override {
    const std::size_t inside = task * task_bytes;
    if (inside >= size_of(piece)) return;
    const std::size_t offset = piece * piece_bytes + inside;
    copy_past_cache(upload ? slot + inside : to_ + offset, upload ? from_ + offset : slot + inside,
                    lesser(task_bytes, size_of(piece) - inside));
  }

  void on_device(std::size_t piece, std::byte* slot, memory_kind /*slot_kind*/) const override {
    const std::size_t offset = piece * piece_bytes;
    queue_copy(upload ? to_ + offset : slot, upload ? slot : from_ + offset, size_of(piece), direction(!upload, upload),
               op_.stream, op_.where);
  }

 private:
  [[nodiscard]] std::size_t size_of(std::size_t piece) const noexcept {
    return lesser(piece_bytes, bytes_ - piece * piece_bytes);
  }

  const operation& op_;
  std::byte* to_;
  const std::byte* from_;
  std::size_t bytes_;
};

/// Copies contiguous bytes that lie in the two accesses of `op`.
[[gnu::noinline]] inline void copy_bytes(const operation& op, std::byte* to, const std::byte* from, std::size_t bytes) {
  const access& source = op.accesses[0];
  const access& target = op.accesses[1];
  if (op.on_host) return void(std::memcpy(to, from, bytes));
  if (!source.on_device() && !target.on_device()) {
    return enqueue_host_task(make_host_task([=] { std::memcpy(to, from, bytes); }), op.stream.native, op.where);
  }
  if (crosses_devices(source, target)) {
    return queue_peer_copy(to, target.device, from, source.device, bytes, op.stream, op.where);
  }
  const bool pageable = source.kind == memory_kind::pageable || target.kind == memory_kind::pageable;
  // The runtime judges a range by its first byte, and fails on one that is only partly pinned.
  const bool must_stage = source.partly_pinned || target.partly_pinned;
  if (must_stage || (pageable && bytes >= smallest_staged_copy(target.on_device()))) {
    const staged_linear_copy copy(op, to, from, bytes);
    if (the_stager().run(copy, !must_stage, op.stream, op.where)) return;
    if (must_stage) return stage_on_heap(copy, op.stream, op.where);
  }
  queue_copy(to, from, bytes, direction(source.on_device(), target.on_device()), op.stream, op.where);
}

/// A stale view may seem to overlap whatever has its address now, so this comes before an overlap is blamed.
[[gnu::cold]] inline void require_current(std::initializer_list<section> sides, const manner& how) {
  for (const section& side : sides) {
    access a{side};
    locate_by_tag(a, how.name, how.where);
  }
}

/// Copies all of one span to the start of another, which has the same length.
[[gnu::noinline]] inline void copy_span(const section& from, const section& to, const manner& how) {
  if (from.data < to.end() && to.data < from.end()) {
    require_current({from, to}, how);
    fail<bounds_error>(how.where, "%s of %zu bytes whose source and destination overlap: they start %zu bytes apart",
                       how.name, from.element, magnitude(to.data - from.data));
  }
  access accesses[] = {{from}, {to, true}};
  perform(how, accesses, [](const operation& op, const void*) {
    const section& source = op.accesses[0].memory;
    copy_bytes(op, op.accesses[1].memory.data, source.data, source.element);
  });
}

}  // namespace hipbuf::detail
