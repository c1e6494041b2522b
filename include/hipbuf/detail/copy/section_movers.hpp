// The ways to move a simplified strided copy in one leg: by kernel, by pitched calls, or on the host.
#pragma once

#include <algorithm>
#include <cstring>
#include <hipbuf/detail/copy/linear_copy.hpp>
#include <hipbuf/detail/copy/tile_plan.hpp>
#include <hipbuf/detail/copy/word_plan.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Calls `visit(from, to)` for each index along the axes of `s` from `lowest` up.
template <class Visit>
void each_index(const copy_shape& s, std::size_t lowest, Visit visit) {
  std::size_t index[max_rank] = {};
  std::ptrdiff_t from = 0;
  std::ptrdiff_t to = 0;
  for (std::size_t i = 0; i < s.rank || i == 0;) {
    visit(s.from + from, s.to + to);
    for (i = lowest; i < s.rank && ++index[i] == s.axes[i].extent; index[i++] = 0) {
      from -= s.axes[i].from * as_signed(index[i] - 1);
      to -= s.axes[i].to * as_signed(index[i] - 1);
    }
    if (i >= s.rank) return;
    from += s.axes[i].from;
    to += s.axes[i].to;
  }
}

/// `Run` is the run's length where that is short enough to be worth inlining, and else 0.
template <std::size_t Run>
void copy_runs(const copy_shape& s) noexcept {
  const copy_shape::axis a = s.rank == 0 ? copy_shape::axis{1, 0, 0} : s.axes[0];
  const std::size_t run = Run != 0 ? Run : s.run;
  each_index(s, 1, [=](const std::byte* from, std::byte* to) {
    for (std::ptrdiff_t i = 0; i < as_signed(a.extent); ++i)
      std::memcpy(to + i * a.to, from + i * a.from, Run != 0 ? Run : run);
  });
}

inline void move_on_host(const copy_shape& s) noexcept {
  switch (s.run) {
    case 1:
      return copy_runs<1>(s);
    case 4:
      return copy_runs<4>(s);
    case 8:
      return copy_runs<8>(s);
    case 16:
      return copy_runs<16>(s);
    default:
      return copy_runs<0>(s);
  }
}

/// Moves memory that the stream's device can reach on both sides.
inline void move_by_kernel(const kernel_table& kernels, const copy_shape& s, const stream_info& stream,
                           call_site where) {
  constexpr const char* what = "launching a copy kernel";
  if (const auto tiles = plan_tiles(s)) return check_call(kernels.transpose(*tiles, stream.native), what, where);
  each_move(s, [&](const move_work& work) { check_call(kernels.pack(work, stream.native), what, where); });
}

/// Whether either side of a copy lies in more than one mapping of virtual memory.
inline bool spans_mappings(const copy_shape& s) noexcept {
  if (mapped_ranges == 0 || on_nvidia) return false;
  for (const copy_shape& side : {s, s.reversed()}) {
    const std::byte* lowest = side.to;
    std::size_t bytes = side.run;
    for (std::size_t i = 0; i < side.rank; ++i) {
      const std::size_t reach = magnitude(side.axes[i].to) * (side.axes[i].extent - 1);
      lowest -= side.axes[i].to < 0 ? reach : 0;
      bytes += reach;
    }
    if (within_mapping(lowest, bytes) != bytes) return true;
  }
  return false;
}

/// Moves by calls of the runtime alone.
inline void move_pitched(const copy_shape& s, hipMemcpyKind kind, const stream_info& stream, call_site where) {
  for (std::size_t i = 0; i < s.rank && kind != hipMemcpyDeviceToHost; ++i) {
    if (s.axes[i].from != 0) continue;
    // A pitch cannot be 0, so the source goes to the first index, and what has arrived is doubled from there.
    copy_shape first = s;
    first.narrow(i, 0, 1);
    move_pitched(first.simplified(), kind, stream, where);
    for (std::size_t done = 1; done < s.axes[i].extent; done *= 2) {
      copy_shape more = s;
      more.from = s.to;
      for (std::size_t j = 0; j < s.rank; ++j) more.axes[j].from = s.axes[j].to;
      more.axes[i].extent = std::min(done, s.axes[i].extent - done);
      more.to += as_signed(done) * s.axes[i].to;
      move_pitched(more.simplified(), hipMemcpyDeviceToDevice, stream, where);
    }
    return;
  }
  const pitched_plan plan(s, kind != hipMemcpyDeviceToDevice);
  if (const std::size_t i = plan.slices != pitched_plan::none ? plan.slices : plan.rows;
      i != pitched_plan::none && spans_mappings(s)) {
    const std::size_t half = s.axes[i].extent / 2;
    for (const bool second : {false, true}) {
      copy_shape part = s;
      part.narrow(i, second ? half : 0, second ? s.axes[i].extent - half : half);
      move_pitched(part.simplified(), kind, stream, where);
    }
    return;
  }
  for (const std::size_t i : {plan.rows, plan.slices}) {
    const std::size_t most = max_pitched_rows * plan.interleave;
    if (i == pitched_plan::none || s.axes[i].extent <= most) continue;
    for (std::size_t done = 0; done < s.axes[i].extent; done += most) {
      copy_shape part = s;
      part.narrow(i, done, std::min(most, s.axes[i].extent - done));
      move_pitched(part, kind, stream, where);
    }
    return;
  }
  copy_shape outer = s;
  for (const std::size_t i : {plan.rows, plan.slices}) {
    if (i != pitched_plan::none) outer.axes[i].extent = 1;
  }
  each_index(outer, 0, [&](std::byte* from, std::byte* to) {
    if (plan.rows == pitched_plan::none) return from == to ? void() : queue_copy(to, from, s.run, kind, stream, where);
    const copy_shape::axis rows = s.axes[plan.rows];
    const std::size_t from_pitch = magnitude(rows.from) * plan.interleave;
    const std::size_t to_pitch = magnitude(rows.to) * plan.interleave;
    if (plan.slices == pitched_plan::none) {
      for (std::size_t k = 0; k < plan.interleave; ++k, from += rows.from, to += rows.to) {
        check_call(hipMemcpy2DAsync(to, to_pitch, from, from_pitch, s.run, divide_up(rows.extent - k, plan.interleave),
                                    kind, stream.native),
                   "hipMemcpy2DAsync", where);
      }
      return;
    }
    const copy_shape::axis slices = s.axes[plan.slices];
    check_call(copy_3d({to, to_pitch, s.run, magnitude(slices.to) / to_pitch},
                       {from, from_pitch, s.run, magnitude(slices.from) / from_pitch},
                       {s.run, rows.extent, slices.extent}, kind, stream.native),
               "hipMemcpy3DAsync", where);
  });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
