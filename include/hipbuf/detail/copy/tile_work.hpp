// A strided copy cut into tiles, as the kernels take it. Each block reads one tile in the source's order into shared
// memory, and writes it in the destination's. A tile is a box along any number of axes, so that short ones add up to
// long rows on both sides.
#pragma once

#include <hipbuf/detail/base/platform.hpp>
#include <hipbuf/detail/copy/move_work.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Divides numbers below 2^16 by one from 2 to 2^16, in one multiplication.
struct small_divisor {
  unsigned magic = 0;

  small_divisor() = default;
  explicit small_divisor(std::size_t d) noexcept : magic(static_cast<unsigned>(UINT32_MAX / d + 1)) {}

  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE unsigned of(unsigned n) const noexcept {
#ifdef __CUDA_ARCH__
    return __umulhi(n, magic);  // which nvcc does not find by itself
#else
    return static_cast<unsigned>(std::uint64_t{n} * magic >> 32U);
#endif
  }
};

/// Counts through a box, and gives each number's offset in the array and in the tile: the number times `step`, plus a
/// `jump` for each time that it has passed a `period`. The sums wrap round, so an offset in the array may be negative.
struct tile_walk {
  struct offsets {
    unsigned array;
    unsigned tile;
  };
  struct turn {
    small_divisor period;
    offsets jump;
  };

  unsigned count;
  unsigned rank;  ///< Of `turns`.
  offsets step;
  turn turns[max_rank];
};

/// Moves the words of each line of shared memory among its banks, so that a column does not lie in one.
struct bank_shuffle {
  static constexpr unsigned line_bytes = 128;
  /// Beyond it, the upper one of two offsets that share a register would reach the lower one.
  static constexpr unsigned longest_shift = 9;

  unsigned shift;
  unsigned mask;

  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE unsigned operator()(unsigned at) const noexcept {
    return at ^ (at >> shift & mask);
  }
};

struct tile_work {
  static constexpr unsigned threads = threads_per_block;
  /// In bytes. It leaves room for three blocks in AMD's 64 KiB of shared memory, and for five in NVIDIA's.
  static constexpr unsigned capacity = on_nvidia ? 32768 : 16384;
  static constexpr unsigned longest_period = threads - 7;  ///< So that one pass of the threads lists its groups.

  /// How many words of a size are written at once, in a grouped copy.
  HIPBUF_DETAIL_HOST_DEVICE static constexpr unsigned group_of(std::size_t word) noexcept { return word < 4 ? 8 : 4; }

  /// Along an axis, the last tile is moved back until it is whole. What it shares with its neighbour is copied twice.
  struct axis {
    divisor tiles;
    unsigned length;
    std::size_t last;  ///< The index at which the last tile begins.
    std::ptrdiff_t from;
    std::ptrdiff_t to;
  };

  /// Contiguous bytes of a tile, in a grouped copy.
  struct row {
    unsigned bytes;
    unsigned accesses;
    small_divisor by_accesses;
  };

  const std::byte* from;
  std::byte* to;
  unsigned word_bytes;
  /// Words of up to 4 bytes are read 16 bytes at a time, and written in groups. The walks then count rows and give
  /// bytes. Otherwise they count words, and give words in the array.
  bool grouped;
  bank_shuffle shuffle;
  unsigned tiles;
  unsigned rank;

  // Only for a grouped copy:
  std::ptrdiff_t begin;  ///< With `end`, the bytes that may be read, counted from `from`.
  std::ptrdiff_t end;
  int tile_begin;  ///< The same of a tile, from its first word.
  int tile_end;
  row read_row;
  row written_row;
  /// The words of a written row lie in the tile in a pattern that repeats, `period_bytes` further on.
  unsigned period;
  small_divisor by_period;
  unsigned period_bytes;

  tile_walk read;
  tile_walk written;
  tile_walk columns;  ///< Counts the words of a written row.
  axis axes[max_rank + 1];

  /// Which kernel it takes.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE unsigned kind() const noexcept {
    const unsigned size = word_bytes < 8 ? word_bytes / 2 : 2 + word_bytes / 8;
    return grouped ? 5 + size : size;
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
