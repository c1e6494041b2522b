// The axes along which a copy is cut into tiles, and how a tile lies in each array and in shared memory.
#pragma once

#include <algorithm>
#include <array>
#include <hipbuf/detail/copy/plan.hpp>
#include <hipbuf/detail/copy/tile_work.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A length along each axis.
using tile_lengths = std::array<std::size_t, max_rank + 1>;

/// The source or the destination.
struct tile_side {
  std::byte* data;
  std::array<std::ptrdiff_t, max_rank + 1> strides{};
  tile_lengths order{};  ///< The axes, from the fastest.
};

/// What is contiguous from a tile's first word on.
struct tile_row {
  std::size_t bytes;
  std::size_t axes;  ///< That many of the side's order.
};

/// Where a tile lies in shared memory.
struct tile_layout {
  tile_lengths strides;
  std::size_t bytes;
};

struct tile_space {
  static constexpr std::size_t shortest_grouped_row = 16;

  std::size_t word;
  std::size_t rank = 0;
  tile_lengths extents{};  ///< In the destination's order. The words of a run are an axis too.
  tile_side read;
  tile_side written;
  bool grouped = false;

  /// Of a simplified copy.
  explicit tile_space(const copy_shape& s) noexcept : word(word_size(s)), read{s.from}, written{s.to} {
    if (s.run != word) add_axis({s.run / word, as_signed(word), as_signed(word)});
    for (std::size_t i = 0; i < s.rank; ++i) add_axis(s.axes[i]);
    grouped = word <= 4 && row_of(read, extents).bytes >= shortest_grouped_row &&
              grouped_row_of(extents).bytes >= shortest_grouped_row;
  }

  /// It takes in no further axis once it has more than `most_words`.
  [[nodiscard]] tile_row row_of(const tile_side& s, const tile_lengths& tile,
                                std::size_t most_words = UINT32_MAX) const noexcept {
    tile_row r{word, 0};
    while (r.axes < rank && s.strides[s.order[r.axes]] == as_signed(r.bytes) && r.bytes <= most_words * word) {
      r.bytes *= tile[s.order[r.axes++]];
    }
    return r;
  }

  /// The row that is written in groups.
  [[nodiscard]] tile_row grouped_row_of(const tile_lengths& tile) const noexcept {
    return row_of(written, tile, tile_work::longest_period);
  }

  [[nodiscard]] std::size_t words_in(const tile_lengths& tile) const noexcept {
    std::size_t product = 1;
    for (std::size_t a = 0; a < rank; ++a) product *= tile[a];
    return product;
  }

  [[nodiscard]] std::size_t count_of(const tile_lengths& tile) const noexcept {
    std::size_t product = 1;
    for (std::size_t a = 0; a < rank; ++a) product *= divide_up(extents[a], tile[a]);
    return product;
  }

  /// The greatest power of two, up to a line, by which every row of every tile is aligned at both ends.
  [[nodiscard]] std::size_t alignment(const tile_side& s, const tile_lengths& tile, tile_row r) const noexcept {
    std::size_t bits = bank_shuffle::line_bytes | r.bytes | reinterpret_cast<std::uintptr_t>(s.data);
    for (std::size_t i = 0; i < rank; ++i) {
      const std::size_t a = s.order[i];
      if (i >= r.axes) bits |= magnitude(s.strides[a]);
      if (tile[a] != extents[a]) bits |= magnitude(s.strides[a]) * (extents[a] | tile[a]);
    }
    return bits & -bits;
  }

  /// In the source's order. Rows that are read in wide words keep their alignment, and share no such word.
  [[nodiscard]] tile_layout lay_out(const tile_lengths& tile) const noexcept {
    const tile_row r = grouped ? row_of(read, tile) : tile_row{word, rank};
    const std::size_t gap = grouped && alignment(read, tile, r) < 16 ? 16 - word : 0;
    tile_layout l{{}, word};
    for (std::size_t i = 0; i < rank; ++i) {
      const std::size_t a = read.order[i];
      l.strides[a] = l.bytes;
      if (i >= r.axes) l.strides[a] += gap + (static_cast<std::size_t>(read.strides[a]) - l.bytes - gap) % 16;
      l.bytes += l.strides[a] * (tile[a] - 1);
    }
    l.bytes += gap;
    return l;
  }

 private:
  void add_axis(const copy_shape::axis& added) noexcept {
    const std::size_t a = rank++;
    extents[a] = added.extent;
    read.strides[a] = added.from;
    written.strides[a] = added.to;
    written.order[a] = a;
    // An axis that repeats the source comes last.
    std::size_t place = a;
    for (; place != 0 && magnitude(read.strides[read.order[place - 1]]) - 1 > magnitude(added.from) - 1; --place) {
      read.order[place] = read.order[place - 1];
    }
    read.order[place] = a;
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
