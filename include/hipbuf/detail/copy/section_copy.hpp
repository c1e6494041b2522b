// Copies and fills strided sections, by the method that the planner chooses.
#pragma once

#include <algorithm>
#include <hipbuf/detail/copy/linear_fill.hpp>
#include <hipbuf/detail/copy/section_movers.hpp>
#include <hipbuf/detail/memory/extensions.hpp>
#include <hipbuf/detail/view/overlap.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Moves within one device, or between it and pinned memory.
inline void move_directly(const copy_shape& s, hipMemcpyKind kind, const stream_info& stream, call_site where);

/// Device memory for the length of one copy, in stream order.
class scratch {
 public:
  static constexpr std::size_t most_bytes = 32 * mebibyte;

  scratch(std::size_t bytes, const stream_info& s, call_site where)
      : block_(scratch_source(s.device).allocate(std::min(bytes, most_bytes),
                                                 {.where = where, .device = s.device, .stream = &s})) {}
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() {
    block_->end_life();
    block_->source->deallocate(*block_);
  }

  [[nodiscard]] std::byte* data() const noexcept { return block_->base; }

 private:
  allocation* block_;
};

/// Moves between a section on the device and contiguous host memory, which only sees linear copies.
inline void relay_with_host(const copy_shape& s, hipMemcpyKind kind, const stream_info& stream, call_site where) {
  const bool upload = kind == hipMemcpyHostToDevice;
  const scratch buffer(s.bytes(), stream, where);
  const pieces parts(upload ? s.reversed().simplified().reversed() : s, scratch::most_bytes);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const copy_shape part = parts[i];
    if (upload) queue_copy(buffer.data(), part.from, part.bytes(), kind, stream, where);
    const copy_shape leg = upload ? part.unpacked_from(buffer.data()) : part.packed_into(buffer.data());
    move_directly(leg.simplified(), hipMemcpyDeviceToDevice, stream, where);
    if (!upload) queue_copy(part.to, buffer.data(), part.bytes(), kind, stream, where);
  }
}

inline void move_directly(const copy_shape& s, hipMemcpyKind kind, const stream_info& stream, call_site where) {
  const kernel_table* const kernels = library_kernels(where);
  const route over_link = kind == hipMemcpyDeviceToHost ? route::to_pinned : route::from_pinned;
  const route path = kind == hipMemcpyDeviceToDevice ? route::within_device : over_link;
  const method way = choose_method(s, path, kernels != nullptr);
  if (way == method::kernel) return move_by_kernel(*kernels, s, stream, where);
  move_pitched(s, kind, stream, where);
}

/// Packs on one device and unpacks on the other, so that only linear copies cross, with or without peer access.
inline void relay_between_devices(const copy_shape& s, const operation& op) {
  const call_site where = op.where;
  if (is_capturing(op.stream, where)) {
    fail<usage_error>(where, "a strided copy between devices cannot be captured: it needs scratch memory");
  }
  const auto stream_on = [&](int device) {
    return device == op.stream.device ? op.stream : helper_stream(device, where);
  };
  const stream_info sender = stream_on(op.accesses[0].device);
  const stream_info receiver = stream_on(op.accesses[1].device);
  const scratch outgoing(s.bytes(), sender, where);
  const scratch incoming(s.bytes(), receiver, where);
  const pieces parts(s, scratch::most_bytes);
  try {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const copy_shape part = parts[i];
      order_unobserved(sender, receiver, where);
      {
        const device_scope scope(sender.device, where);
        move_directly(part.packed_into(outgoing.data()).simplified(), hipMemcpyDeviceToDevice, sender, where);
        queue_peer_copy(incoming.data(), receiver.device, outgoing.data(), sender.device, part.bytes(), sender, where);
      }
      order_unobserved(receiver, sender, where);
      const device_scope scope(receiver.device, where);
      move_directly(part.unpacked_from(incoming.data()).simplified(), hipMemcpyDeviceToDevice, receiver, where);
    }
    order_unobserved(op.stream, receiver, where);
  } catch (...) {
    wait_ignoring_errors(sender);
    wait_ignoring_errors(receiver);
    throw;
  }
}

/// Slots are packed in the host's order if kernels can do the reordering, and else in the device's.
class staged_section_copy final : public staged_copy {
 public:
  staged_section_copy(const copy_shape& s, const operation& op)
      : staged_copy(op.accesses[1].on_device(), piece_for(s.bytes()),
                    std::min(piece_for(s.bytes()) / 4, 256 * kibibyte)),
        op_(op),
        parts_(upload == (library_kernels(op.where) != nullptr) ? s.reversed().simplified().reversed() : s,
               piece_bytes) {
    pieces = parts_.size();
    tasks_per_piece = detail::pieces(parts_[0], task_bytes).size();
  }

  void do_on_host(std::size_t piece, std::size_t task, std::byte* slot) const noexcept override {
    const detail::pieces tasks(upload ? parts_[piece].packed_into(slot) : parts_[piece].unpacked_from(slot),
                               task_bytes);
    if (task >= tasks.size()) return;
    const copy_shape s = tasks[task].simplified();
    s.rank == 0 ? copy_past_cache(s.to, s.from, s.run) : move_on_host(s);
  }

  void do_on_device(std::size_t piece, std::byte* slot, memory_kind slot_kind) const override {
    const copy_shape s = (upload ? parts_[piece].unpacked_from(slot) : parts_[piece].packed_into(slot)).simplified();
    const hipMemcpyKind kind = direction(!upload, upload);
    if (slot_kind == memory_kind::pinned) return move_directly(s, kind, op_.stream, op_.where);
    if (s.rank != 0 && library_kernels(op_.where) != nullptr) return relay_with_host(s, kind, op_.stream, op_.where);
    move_pitched(s, kind, op_.stream, op_.where);
  }

 private:
  /// A short copy gets short pieces, since nothing overlaps with its first and its last.
  static std::size_t piece_for(std::size_t bytes) noexcept {
    return std::min(round_up(bytes / 8 + 1, 256 * kibibyte), 4 * mebibyte);
  }

  const operation& op_;
  detail::pieces parts_;
};

inline route route_of(const access& from, const access& to) noexcept {
  if (from.on_device() && to.on_device())
    return crosses_devices(from, to) ? route::between_devices : route::within_device;
  if (!from.on_device() && !to.on_device()) return route::within_host;
  if (to.kind == memory_kind::pinned) return route::to_pinned;
  return from.kind == memory_kind::pinned ? route::from_pinned : route::with_pageable;
}

inline void enqueue_section_copy(const operation& op) {
  const access& from = op.accesses[0];
  const access& to = op.accesses[1];
  const copy_shape s = shape_of_copy(from.memory, to.memory);
  const hipMemcpyKind kind = direction(from.on_device(), to.on_device());
  const route path = route_of(from, to);
  switch (choose_method(s, path, path != route::within_host && library_kernels(op.where) != nullptr)) {
    case method::linear:
      return copy_bytes(op, s.to, s.from, s.run);
    case method::host_loop:
      if (op.on_host) return move_on_host(s);
      return enqueue_host_task(make_host_task([s] { move_on_host(s); }), op.stream, op.where);
    case method::relay:
      return relay_between_devices(s, op);
    case method::staged: {
      const staged_section_copy copy(s, op);
      if (!the_stager().run(copy, op.stream, op.where)) stage_on_heap(copy, op.stream, op.where);
      return;
    }
    default:
      // Pinned memory that is not the library's may not be mapped at its host address, where a kernel would look.
      if (const access& host = to.on_device() ? from : to; !host.on_device() && !host.mapped) {
        return move_pitched(s, kind, op.stream, op.where);
      }
      return move_directly(s, kind, op.stream, op.where);
  }
}

/// Queues the fill of a section. `value` is its value, one element long.
inline void enqueue_section_fill(const operation& op, const void* value) {
  const access& target = op.accesses[0];
  const std::size_t element = target.memory.item_bytes;
  copy_shape s = shape_of_copy(target.memory, target.memory);
  for (std::size_t i = 0; i < s.rank; ++i) s.axes[i].from = 0;
  if (target.on_device()) {  // fill the first run, and copy it to the others
    fill_on_device(s.to, s.run, {value, element}, op.stream, op.where);
    if (s.rank != 0) move_directly(s, hipMemcpyDeviceToDevice, op.stream, op.where);
    return;
  }
  const auto fill = [s, value = std::string(static_cast<const char*>(value), element)] {
    const pattern repeated(value.data(), value.size());
    each_index(s, 0, [&](const std::byte* /*from*/, std::byte* to) { fill_on_host(to, s.run, repeated); });
  };
  op.on_host ? fill() : enqueue_host_task(make_host_task(fill), op.stream, op.where);
}

[[gnu::cold]] inline std::string extents_text(const section& s) { return list_text(s.extents, s.rank); }

/// Refuses a copy between sections of one rank unless their extents are equal and nothing overlaps. False if they are
/// empty, as one of rank 0 is that has no address.
inline bool check_sections(const section& from, const section& to, const call_options& how) {
  const bool one_is_empty = to.rank == 0 && (from.data == nullptr) != (to.data == nullptr);
  if (one_is_empty || !std::equal(to.extents, to.extents + to.rank, from.extents)) {
    fail<bounds_error>(how.where, "%s of a view of extents %s into one of %s", how.name, extents_text(from).c_str(),
                       extents_text(to).c_str());
  }
  if (to.data == nullptr || std::count(to.extents, to.extents + to.rank, 0) != 0) return false;
  const auto refuse_unless_no = [&](verdict v, const char* fault) {
    if (v == verdict::no) return;
    require_current({from, to}, how);
    fail<bounds_error>(how.where, "%s of extents %s whose %s%s", how.name, extents_text(to).c_str(), fault,
                       v == verdict::yes ? "" : ", for all that a bounded search could tell");
  };
  refuse_unless_no(repeats(to), "destination repeats elements");
  refuse_unless_no(overlap(from, to), "source and destination overlap");
  return true;
}

inline void copy_section(const section& from, const section& to, const call_options& how) {
  if (!check_sections(from, to, how)) return;
  access accesses[] = {{from}, {to, true}};
  locate_all(how, accesses);
  run_allocating(how, accesses, [](const operation& op) { enqueue_section_copy(op); });
}

inline void fill_section(const section& to, const void* value, const call_options& how) {
  if (repeats(to) != verdict::no) {
    fail<bounds_error>(how.where, "%s of extents %s whose destination repeats elements", how.name,
                       extents_text(to).c_str());
  }
  access target{to, true};
  run_operation(how, {&target, 1}, [&](const operation& op) { enqueue_section_fill(op, value); });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
