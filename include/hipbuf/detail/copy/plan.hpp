// Plans a strided copy: simplifies its shape, cuts it into pieces and chooses how to move it. It makes no HIP call.
#pragma once

#include <algorithm>
#include <cstdint>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/view/section.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A strided copy in bytes: runs that are contiguous on both sides, repeated along axes that go from the fastest.
struct copy_shape {
  struct axis {
    std::size_t extent;
    std::ptrdiff_t from;
    std::ptrdiff_t to;
  };

  std::byte* from = nullptr;
  std::byte* to = nullptr;
  std::size_t run = 0;
  std::size_t rank = 0;
  axis axes[max_rank] = {};

  [[nodiscard]] std::size_t bytes() const noexcept {
    std::size_t product = run;
    for (std::size_t i = 0; i < rank; ++i) product *= axes[i].extent;
    return product;
  }

  /// Narrows axis `i` to `extent` indices from `first` on.
  void narrow(std::size_t i, std::size_t first, std::size_t extent) noexcept {
    from += as_signed(first) * axes[i].from;
    to += as_signed(first) * axes[i].to;
    axes[i].extent = extent;
  }

  /// The copy in the other direction.
  [[nodiscard]] copy_shape reversed() const noexcept {
    copy_shape s = *this;
    std::swap(s.from, s.to);
    for (std::size_t i = 0; i < rank; ++i) std::swap(s.axes[i].from, s.axes[i].to);
    return s;
  }

  /// The copy from the same source into `buffer`, packed in the order of the axes.
  [[nodiscard]] copy_shape packed_into(std::byte* buffer) const noexcept {
    copy_shape s = *this;
    s.to = buffer;
    std::size_t stride = run;
    for (std::size_t i = 0; i < rank; stride *= axes[i++].extent) s.axes[i].to = as_signed(stride);
    return s;
  }

  /// The copy from such a buffer to the same destination.
  [[nodiscard]] copy_shape unpacked_from(std::byte* buffer) const noexcept {
    return reversed().packed_into(buffer).reversed();
  }

  /// Leaves as few axes as can be, which walk up the destination in the order of its addresses.
  void simplify() noexcept {
    for (std::size_t i = 0; i < rank; ++i) {
      if (axes[i].to >= 0) continue;
      narrow(i, axes[i].extent - 1, axes[i].extent);
      axes[i].from = -axes[i].from;
      axes[i].to = -axes[i].to;
    }
    std::sort(axes, axes + rank, [](const axis& a, const axis& b) { return a.to < b.to; });
    for (std::size_t i = 0, n = std::exchange(rank, 0); i < n; ++i) {
      const axis a = axes[i];
      axis* const last = rank == 0 ? nullptr : &axes[rank - 1];
      if (a.extent == 1) continue;
      if (last == nullptr && a.from == as_signed(run) && a.to == a.from) {
        run *= a.extent;
      } else if (last != nullptr && a.from == last->from * as_signed(last->extent) &&
                 a.to == last->to * as_signed(last->extent)) {
        last->extent *= a.extent;
      } else {
        axes[rank++] = a;
      }
    }
  }

  [[nodiscard]] copy_shape simplified() const noexcept {
    copy_shape s = *this;
    s.simplify();
    return s;
  }
};

/// The simplified copy between two sections of equal extents.
inline copy_shape shape_of_copy(const section& from, const section& to) noexcept {
  copy_shape s{from.data, to.data, to.item_bytes};
  for (std::size_t i = 0; i < to.rank; ++i) {
    if (to.extents[i] == 1) continue;  // whose strides may be anything
    s.axes[s.rank++] = {to.extents[i], from.strides[i] * as_signed(s.run), to.strides[i] * as_signed(s.run)};
  }
  s.simplify();
  return s;
}

/// Cuts a copy into boxes of at most `limit` bytes, in the order of its axes. Each is contiguous once packed.
class pieces {
 public:
  pieces(const copy_shape& whole, std::size_t limit) noexcept : whole_(whole) {
    std::size_t inner = 1;
    std::size_t extent = whole.run;
    for (; extent <= limit / inner && level_ < whole.rank; extent = whole.axes[level_++].extent) inner *= extent;
    cuts_ = divide_up(extent, limit / inner);
    // Even pieces leave no sliver. A run is cut at the limit, which keeps its alignment.
    length_ = level_ == 0 ? limit : divide_up(extent, cuts_);
    size_ = cuts_;
    for (std::size_t i = level_; i < whole.rank; ++i) size_ *= whole.axes[i].extent;
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  [[nodiscard]] copy_shape operator[](std::size_t index) const noexcept {
    copy_shape s = whole_;
    const std::size_t first = index % cuts_ * length_;
    if (level_ == 0) {
      s.from += first;
      s.to += first;
      s.run = std::min(length_, s.run - first);
    } else {
      s.narrow(level_ - 1, first, std::min(length_, s.axes[level_ - 1].extent - first));
    }
    index /= cuts_;
    for (std::size_t i = level_; i < s.rank; index /= whole_.axes[i++].extent) s.narrow(i, index % s.axes[i].extent, 1);
    s.rank = level_;
    return s;
  }

 private:
  copy_shape whole_;
  std::size_t level_ = 0;  ///< What is cut: 0 for the run, else axis `level_ - 1`.
  std::size_t cuts_ = 0;
  std::size_t length_ = 0;
  std::size_t size_ = 0;
};

/// The widest access, up to 16 bytes, that every run of a copy is made of and aligned for.
inline std::size_t word_size(const copy_shape& s) noexcept {
  std::size_t bits = 16 | s.run | reinterpret_cast<std::uintptr_t>(s.from) | reinterpret_cast<std::uintptr_t>(s.to);
  for (std::size_t i = 0; i < s.rank; ++i) bits |= magnitude(s.axes[i].from) | magnitude(s.axes[i].to);
  return bits & -bits;
}

/// How to spell a simplified copy in calls of hipMemcpy2D and hipMemcpy3D. Other axes are looped over.
struct pitched_plan {
  static constexpr std::size_t none = max_rank;
  /// AMD narrows pitches and extents to 32 bits, and refuses a pitch from this on.
  static constexpr std::size_t limit = INT32_MAX;

  std::size_t rows = none;    ///< The axis that is a call's height.
  std::size_t slices = none;  ///< The axis that is its depth.
  /// Between host and device, AMD copies row by row unless pitches are multiples of 4. So every second or fourth row
  /// goes in one call.
  std::size_t interleave = 1;
  std::size_t calls = 1;

  pitched_plan(const copy_shape& s, bool with_host) noexcept {
    for (std::size_t i = 0; i < s.rank; ++i) {
      const copy_shape::axis& a = s.axes[i];
      calls *= a.extent;
      const std::size_t bits = with_host ? 4 | magnitude(a.from) | magnitude(a.to) : 4;
      const std::size_t ways = 4 / (bits & -bits);
      if (a.from < as_signed(s.run) || a.to < as_signed(s.run) || a.extent >= limit ||
          std::max(magnitude(a.from), magnitude(a.to)) >= limit / ways) {
        continue;
      }
      consider(i, none, ways, a.extent / ways);
      for (std::size_t j = 0; j < s.rank && ways == 1; ++j) {
        const copy_shape::axis& b = s.axes[j];
        if (stacks(a.from, a.extent, b.from) && stacks(a.to, a.extent, b.to) && b.extent < limit) {
          consider(i, j, 1, a.extent * b.extent);
        }
      }
    }
    calls = divide_up(calls, rows_a_call_);
  }

 private:
  /// Whether slices `outer` bytes apart are a whole number of rows, and no fewer than `extent`.
  static bool stacks(std::ptrdiff_t pitch, std::size_t extent, std::ptrdiff_t outer) noexcept {
    return outer % pitch == 0 && outer / pitch >= as_signed(extent) && outer < as_signed(limit);
  }
  void consider(std::size_t row_axis, std::size_t slice_axis, std::size_t ways, std::size_t rows_a_call) noexcept {
    if (rows_a_call <= rows_a_call_) return;
    rows_a_call_ = rows_a_call;
    rows = row_axis;
    slices = slice_axis;
    interleave = ways;
  }

  std::size_t rows_a_call_ = 1;
};

enum class route : std::uint8_t {
  within_device,
  between_devices,
  from_pinned,
  to_pinned,
  with_pageable,
  within_host,
};

enum class method : std::uint8_t {
  linear,   ///< One contiguous copy.
  pitched,  ///< hipMemcpy2D and hipMemcpy3D.
  kernel,
  relay,   ///< Packed in scratch memory on the device, and contiguous over the link.
  staged,  ///< Packed on the host, through pinned slots.
  host_loop,
};

/// Chooses how to move a simplified copy.
inline method choose_method(const copy_shape& s, route path, bool has_kernels) noexcept {
  if (s.rank == 0) return method::linear;
  if (path == route::within_host) return method::host_loop;
  if (path == route::with_pageable) return method::staged;
  if (path == route::between_devices) return method::relay;
  if (!has_kernels) return method::pitched;
  if (path == route::from_pinned) {
    // A kernel writes over the link as fast as a copy engine, but reads more slowly once rows and calls are long.
    if (s.run >= kibibyte && s.bytes() / pitched_plan(s, true).calls >= 16 * mebibyte) return method::pitched;
  }
  return method::kernel;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
