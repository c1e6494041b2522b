// Device code that moves a tile of narrow words in wide ones.
#pragma once

#include <hipbuf/detail/copy/tile_memory.hpp>

#ifdef HIPBUF_DETAIL_KERNELS

namespace hipbuf::inline HIPBUF_RELEASE::detail {
namespace {

// The offsets of the aligned words of 16 bytes that hold the rows, from the one with the tile's first byte, which is
// `lead` bytes in. A row lies in the tile as it does in those.
template <unsigned N>
__device__ __forceinline__ void find_wide_words(const tile_work& work, unsigned lead, unsigned first,
                                                tile_walk::offsets (&found)[N]) {
  const tile_work::row row = work.read_row;
  unsigned numbers[N];
  unsigned rows[N];
  for (unsigned k = 0; k < N; ++k) {
    numbers[k] = at_most(first + k * tile_work::threads, work.read.count * row.accesses - 1);
    rows[k] = row.by_accesses.of(numbers[k]);
  }
  find_offsets(work.read, rows, found);
  for (unsigned k = 0; k < N; ++k) {
    const unsigned inside = lead + at_most(16 * (numbers[k] - rows[k] * row.accesses), row.bytes - 1);
    found[k] = {(found[k].array + inside) & ~15U, (found[k].tile + inside) & ~15U};
  }
}

// A word that reaches past an end of the source is read only in part.
__device__ __forceinline__ void read_rows_at_edge(const tile_work& work, const std::byte* from, unsigned lead,
                                                  std::ptrdiff_t origin, tile_memory& memory) {
  constexpr unsigned at_once = 2;
  HIPBUF_DETAIL_ROLLED
  for (unsigned first = threadIdx.x; first < work.read.count * work.read_row.accesses;
       first += at_once * tile_work::threads) {
    tile_walk::offsets found[at_once];
    word<16> values[at_once] = {};
    find_wide_words(work, lead, first, found);
    for (unsigned k = 0; k < at_once; ++k) {
      const std::ptrdiff_t at = std::ptrdiff_t{static_cast<int>(found[k].array)} - lead;
      if (origin + at >= work.begin && origin + at + 16 <= work.end) {
        values[k] = *reinterpret_cast<const word<16>*>(from + at);
        continue;
      }
      for (unsigned b = 0; b < 16; ++b) {
        if (origin + at + b < work.begin || origin + at + b >= work.end) continue;
        values[k].parts[b / 4] |= static_cast<unsigned>(from[at + b]) << b % 4 * 8;
      }
    }
    for (unsigned k = 0; k < at_once; ++k) memory.put(work.shuffle(found[k].tile), values[k]);
  }
}

__device__ __forceinline__ void read_rows(const tile_work& work, const std::byte* aligned, unsigned lead,
                                          tile_memory& memory) {
  constexpr unsigned at_once = bytes_in_flight / 16;
  const bank_shuffle shuffle = work.shuffle;
  HIPBUF_DETAIL_ROLLED
  for (unsigned first = threadIdx.x; first < work.read.count * work.read_row.accesses;
       first += at_once * tile_work::threads) {
    tile_walk::offsets found[at_once];
    word<16> values[at_once];
    find_wide_words(work, lead, first, found);
    for (unsigned k = 0; k < at_once; ++k) {
      values[k] = *reinterpret_cast<const word<16>*>(aligned + static_cast<int>(found[k].array));
    }
    for (unsigned k = 0; k < at_once; ++k) memory.put(shuffle(found[k].tile), values[k]);
  }
}

template <unsigned Group>
__device__ __forceinline__ void list_groups(const tile_work& work, tile_memory& memory) {
  const unsigned numbers[] = {threadIdx.x};
  if (numbers[0] >= work.period + Group - 1) return;
  tile_walk::offsets found[1];
  find_offsets(work.columns, numbers, found);
  for (unsigned m = 0; m < Group; ++m) {
    reinterpret_cast<unsigned short*>(&memory.group_from<Group>(numbers[0] - m))[m] =
        static_cast<unsigned short>(found[0].tile);
  }
}

template <class Word>
using group_of = word<tile_work::group_of(sizeof(Word)) * sizeof(Word)>;

// The words from `i` on of the written row that starts at `start` in the tile. Two offsets share each register.
template <class Word>
__device__ __forceinline__ group_of<Word> gather_group(const tile_work& work, tile_memory& memory, unsigned start,
                                                       unsigned i) {
  constexpr unsigned size = sizeof(Word);
  constexpr unsigned group = tile_work::group_of(size);
  const unsigned periods = work.by_period.of(i);
  const auto places = memory.group_from<group>(i - periods * work.period);
  const bank_shuffle both{work.shuffle.shift, work.shuffle.mask * 0x10001U};
  group_of<Word> joined = {};
  for (unsigned m = 0; m < group; ++m) {
    const unsigned pair = both(places.parts[m / 2] + (start + periods * work.period_bytes) * 0x10001U);
    const Word value = memory.at<Word>(m % 2 == 0 ? pair & 0xFFFFU : pair >> 16U);
    if constexpr (size == 4) {
      joined.parts[m] = value.parts[0];
    } else {
      joined.parts[m * size / 4] += unsigned{value.part} << m * size % 4 * 8;
    }
  }
  return joined;
}

// Writes each row in aligned groups.
template <class Word>
__device__ __forceinline__ void write_groups(const tile_work& work, std::byte* to, unsigned lead, tile_memory& memory) {
  constexpr unsigned at_once = 2;
  constexpr unsigned width = sizeof(group_of<Word>);
  const tile_work::row row = work.written_row;
  const unsigned count = work.written.count * row.accesses;
  const auto address = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(to));
  HIPBUF_DETAIL_ROLLED
  for (unsigned first = threadIdx.x; first < count; first += at_once * tile_work::threads) {
    unsigned numbers[at_once];
    unsigned rows[at_once];
    tile_walk::offsets found[at_once];
    for (unsigned k = 0; k < at_once; ++k) {
      numbers[k] = at_most(first + k * tile_work::threads, count - 1);
      rows[k] = row.by_accesses.of(numbers[k]);
    }
    find_offsets(work.written, rows, found);
    unsigned inside[at_once];
    group_of<Word> values[at_once];
    for (unsigned k = 0; k < at_once; ++k) {
      inside[k] = (0U - address - found[k].array) % width + width * (numbers[k] - rows[k] * row.accesses);
      values[k] =
          gather_group<Word>(work, memory, lead + found[k].tile, at_most(inside[k], row.bytes - width) / sizeof(Word));
    }
    for (unsigned k = 0; k < at_once; ++k) {
      if (first + k * tile_work::threads >= count || inside[k] > row.bytes - width) continue;
      *reinterpret_cast<group_of<Word>*>(to + static_cast<int>(found[k].array + inside[k])) = values[k];
    }
  }
}

// The four bytes from `at` on. A computed index would move the group out of its registers.
template <class Group>
__device__ __forceinline__ unsigned bytes_of(const Group& value, unsigned at) {
  unsigned low = 0;
  unsigned high = 0;
  for (unsigned p = 0; p < sizeof(Group) / 4; ++p) {
    if (p == at / 4) low = value.parts[p];
    if (p == at / 4 + 1) high = value.parts[p];
  }
  return static_cast<unsigned>((std::uint64_t{high} << 32U | low) >> at % 4 * 8);
}

// Writes the first or last `left` bytes of a group in aligned pieces, of `Bytes` and of each larger power of two.
template <unsigned Bytes, class Group>
__device__ __forceinline__ void write_pieces(std::byte* to, const Group& value, unsigned left, bool is_tail) {
  const unsigned at = is_tail ? unsigned{sizeof(Group)} - left % (2 * Bytes) : left % Bytes;
  word<Bytes> piece;
  if constexpr (Bytes < 4) {
    piece.part = static_cast<decltype(piece.part)>(bytes_of(value, at));
  } else {
    for (unsigned p = 0; p < Bytes / 4; ++p) piece.parts[p] = bytes_of(value, at + 4 * p);
  }
  if ((left & Bytes) != 0) *reinterpret_cast<word<Bytes>*>(to + at) = piece;
  if constexpr (Bytes < sizeof(Group) / 2) write_pieces<2 * Bytes>(to, value, left, is_tail);
}

// Writes the words before and after the aligned groups of each row.
template <class Word>
__device__ __forceinline__ void write_ends(const tile_work& work, std::byte* to, unsigned lead, tile_memory& memory) {
  constexpr unsigned width = sizeof(group_of<Word>);
  const unsigned bytes = work.written_row.bytes;
  // The last threads, which have the fewest groups.
  HIPBUF_DETAIL_ROLLED
  for (unsigned end = tile_work::threads - 1 - threadIdx.x; end < 2 * work.written.count; end += tile_work::threads) {
    const unsigned rows[] = {end / 2};
    tile_walk::offsets found[1];
    find_offsets(work.written, rows, found);
    std::byte* const row = to + static_cast<int>(found[0].array);
    const bool is_tail = end % 2 != 0;
    const auto address = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(row));
    const unsigned left = (is_tail ? address + bytes : 0U - address) % width;
    if (left == 0) continue;
    const unsigned inside = is_tail ? bytes - width : 0;
    write_pieces<sizeof(Word)>(
        row + inside, gather_group<Word>(work, memory, lead + found[0].tile, inside / sizeof(Word)), left, is_tail);
  }
}

}  // namespace
}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#endif
