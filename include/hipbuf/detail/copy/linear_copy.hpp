// Copies contiguous bytes between any two kinds of memory.
#pragma once

#include <algorithm>
#include <cstring>
#include <hipbuf/detail/copy/kernel_table.hpp>
#include <hipbuf/detail/copy/pageable_copy.hpp>
#include <hipbuf/detail/copy/run_operation.hpp>
#include <hipbuf/detail/runtime/mapped_ranges.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Copies contiguous bytes that the stream's device reaches on both sides.
inline void copy_by_kernel(const kernel_table& kernels, std::byte* to, const std::byte* from, std::size_t bytes,
                           const stream_info& s, call_site where) {
  const std::size_t bits = 16 | bytes | reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
  const std::size_t word = bits & -bits;
  const std::size_t limit = word << 30U;  // the kernel counts in 31 bits
  for (std::size_t done = 0; done < bytes; done += limit) {
    const std::size_t words = std::min(limit, bytes - done) / word;
    move_work work{from + done, to + done, static_cast<unsigned>(word), 0, 1, static_cast<unsigned>(words), {}};
    work.axes[0] = {divisor(words), as_signed(word), as_signed(word)};
    check_call(kernels.pack(work, s.native), "launching a copy kernel", where);
  }
}

/// Whether a copy goes from the memory of one device to that of another.
inline bool crosses_devices(const access& from, const access& to) noexcept {
  return from.kind == memory_kind::device && to.kind == memory_kind::device && from.device != to.device;
}

/// Copies contiguous bytes that lie in the two accesses of `op`.
inline void copy_bytes(const operation& op, std::byte* to, const std::byte* from, std::size_t bytes) {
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
inline void copy_span(const section& from, const section& to, const call_options& how) {
  if (from.data < to.end() && to.data < from.end()) {
    require_current({from, to}, how);
    fail<bounds_error>(how.where, "%s of %zu bytes whose source and destination overlap: they start %zu bytes apart",
                       how.name, from.item_bytes, magnitude(to.data - from.data));
  }
  access accesses[] = {{from}, {to, true}};
  run_operation(how, accesses, [](const operation& op) {
    const section& source = op.accesses[0].memory;
    copy_bytes(op, op.accesses[1].memory.data, source.data, source.item_bytes);
  });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
