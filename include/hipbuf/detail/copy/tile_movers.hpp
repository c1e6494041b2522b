// Device code that moves one tile of a tile_work. Nothing here depends on the width of a wavefront.
#pragma once

#include <hipbuf/detail/copy/kernel_table.hpp>

#ifdef HIPBUF_DETAIL_KERNELS

namespace hipbuf::inline HIPBUF_RELEASE::detail {
namespace {

struct tile_memory {
  /// Where the words of a group lie in the tile, in halves of `pairs`.
  struct alignas(8) group_places {
    unsigned pairs[tile_work::group / 2];
  };

  word<16> words[tile_work::capacity / 16];
  group_places groups[tile_work::most_columns];

  template <class T>
  __device__ __forceinline__ T& at(unsigned offset) {
    return *reinterpret_cast<T*>(reinterpret_cast<std::byte*>(words) + offset);
  }
  /// That of the group that starts at word `i` of a row. Neighbouring threads get neighbouring entries.
  __device__ __forceinline__ group_places& group_from(unsigned i) {
    return groups[i % tile_work::group * (tile_work::most_columns / tile_work::group) + i / tile_work::group];
  }
};

/// What each thread loads before it waits for any of it.
constexpr unsigned bytes_in_flight = TUNE_FLIGHT;
#ifndef TUNE_OUT
#define TUNE_OUT 4
#endif

template <unsigned N>
__device__ __forceinline__ void find_offsets(const tile_walk& walk, const unsigned (&numbers)[N],
                                             tile_walk::offsets (&found)[N]) {
  for (unsigned k = 0; k < N; ++k) found[k] = {numbers[k] * walk.step.array, numbers[k] * walk.step.tile};
#pragma unroll 1
  for (unsigned a = 0; a < walk.rank; ++a) {
    const tile_walk::turn turn = walk.turns[a];
    for (unsigned k = 0; k < N; ++k) {
      const unsigned passed = turn.period.of(numbers[k]);
      found[k].array += passed * turn.jump.array;
      found[k].tile += passed * turn.jump.tile;
    }
  }
}

template <class Word>
__device__ __forceinline__ void read_words(const tile_work& work, const std::byte* from, tile_memory& memory) {
  constexpr unsigned at_once = bytes_in_flight / (sizeof(Word) < 4 ? 8 : sizeof(Word));
  const unsigned count = work.read.count;
  const bank_shuffle shuffle = work.shuffle;
#pragma unroll 1
  for (unsigned first = threadIdx.x; first < count; first += at_once * tile_work::threads) {
    unsigned numbers[at_once];
    tile_walk::offsets found[at_once];
    Word values[at_once] = {};
    for (unsigned k = 0; k < at_once; ++k) numbers[k] = first + k * tile_work::threads;
    find_offsets(work.read, numbers, found);
    for (unsigned k = 0; k < at_once; ++k) {
      if (numbers[k] < count) values[k] = reinterpret_cast<const Word*>(from)[static_cast<int>(found[k].array)];
    }
    for (unsigned k = 0; k < at_once; ++k) {
      if (numbers[k] < count) memory.at<Word>(shuffle(numbers[k] * unsigned{sizeof(Word)})) = values[k];
    }
  }
}

template <class Word>
__device__ __forceinline__ void write_words(const tile_work& work, std::byte* to, tile_memory& memory) {
  constexpr unsigned at_once = sizeof(Word) <= 4 ? 2 * TUNE_OUT : TUNE_OUT;
  const unsigned count = work.written.count;
  const bank_shuffle shuffle = work.shuffle;
#pragma unroll 1
  for (unsigned first = threadIdx.x; first < count; first += at_once * tile_work::threads) {
    unsigned numbers[at_once];
    tile_walk::offsets found[at_once];
    Word values[at_once] = {};
    for (unsigned k = 0; k < at_once; ++k) numbers[k] = first + k * tile_work::threads;
    find_offsets(work.written, numbers, found);
    for (unsigned k = 0; k < at_once; ++k) {
      if (numbers[k] < count) values[k] = memory.at<Word>(shuffle(found[k].tile));
    }
    for (unsigned k = 0; k < at_once; ++k) {
      if (numbers[k] < count) reinterpret_cast<Word*>(to)[static_cast<int>(found[k].array)] = values[k];
    }
  }
}

// Reads the aligned words of 16 bytes that hold each row. A row lies in the tile as it does in those.
__device__ __forceinline__ void read_rows(const tile_work& work, const std::byte* from, unsigned lead,
                                          tile_memory& memory) {
  constexpr unsigned at_once = bytes_in_flight / 16;
  const tile_work::row row = work.read_row;
  const bank_shuffle shuffle = work.shuffle;
  const unsigned count = work.read.count * row.accesses;
  const auto relative = [&](const std::byte* p) {
    const std::ptrdiff_t offset = p - from + lead;
    return static_cast<int>(offset < -INT32_MAX ? -INT32_MAX : offset > INT32_MAX ? INT32_MAX : offset);
  };
  const int lowest = relative(work.lowest);
  const int highest = relative(work.highest);
#pragma unroll 1
  for (unsigned first = threadIdx.x; first < count; first += at_once * tile_work::threads) {
    unsigned rows[at_once];
    tile_walk::offsets found[at_once];
    word<16> values[at_once] = {};
    bool wanted[at_once];
    unsigned cut_off = 0;
    for (unsigned k = 0; k < at_once; ++k) rows[k] = row.by_accesses.of(first + k * tile_work::threads);
    find_offsets(work.read, rows, found);
    for (unsigned k = 0; k < at_once; ++k) {
      const unsigned number = first + k * tile_work::threads;
      const unsigned inside = 16 * (number - rows[k] * row.accesses);
      const unsigned before = (found[k].array + lead) % 16;
      found[k] = {found[k].array + lead - before + inside, found[k].tile + lead - before + inside};
      wanted[k] = number < count && inside < before + row.bytes;
      const auto at = static_cast<int>(found[k].array);
      const bool whole = at >= lowest && at <= highest - 15;
      if (wanted[k] && whole) values[k] = *reinterpret_cast<const word<16>*>(from + (std::ptrdiff_t{at} - lead));
      if (wanted[k] && !whole) cut_off |= 1U << k;
    }
    for (unsigned k = 0; k < at_once; ++k) {
      for (unsigned p = 0; p < 4 && wanted[k]; ++p) memory.at<unsigned>(shuffle(found[k].tile) ^ 4 * p) = values[k].parts[p];
    }
    for (unsigned k = 0; k < at_once && cut_off != 0; ++k) {
#pragma unroll 1
      for (unsigned b = 0; b < 16 * (cut_off >> k & 1U); ++b) {
        const auto at = static_cast<int>(found[k].array + b);
        if (at < lowest || at > highest) continue;
        memory.at<std::byte>(shuffle(found[k].tile + b)) = from[std::ptrdiff_t{at} - lead];
      }
    }
  }
}

__device__ __forceinline__ void list_groups(const tile_work& work, tile_memory& memory) {
  static_assert(tile_work::threads >= tile_work::most_columns);
  const unsigned numbers[] = {threadIdx.x};
  if (numbers[0] >= work.period + tile_work::group - 1) return;
  tile_walk::offsets found[1];
  find_offsets(work.columns, numbers, found);
  for (unsigned m = 0; m < tile_work::group; ++m) {
    if (numbers[0] - m >= work.period) continue;
    reinterpret_cast<unsigned short*>(&memory.group_from(numbers[0] - m))[m] = static_cast<unsigned short>(found[0].tile);
  }
}

// The words from `i` on of the written row that starts at `start` in the tile. Two offsets share each register.
template <class Word>
__device__ __forceinline__ void gather_group(const tile_work& work, tile_memory& memory, unsigned start, unsigned i,
                                             unsigned (&values)[tile_work::group]) {
  const unsigned periods = work.by_period.of(i);
  const tile_memory::group_places places = memory.group_from(i - periods * work.period);
  const bank_shuffle both{work.shuffle.shift, work.shuffle.mask * 0x10001U};
  for (unsigned p = 0; p < tile_work::group / 2; ++p) {
    const unsigned pair = both(places.pairs[p] + (start + periods * work.period_bytes) * 0x10001U);
    values[2 * p] = memory.at<Word>(pair & 0xFFFFU).part;
    values[2 * p + 1] = memory.at<Word>(pair >> 16U).part;
  }
}

// Writes each row in aligned groups, and then the words before and after those.
template <class Word>
__device__ __forceinline__ void write_rows(const tile_work& work, std::byte* to, unsigned lead, tile_memory& memory) {
  constexpr unsigned at_once = TUNE_OUT;
  constexpr unsigned size = sizeof(Word);
  constexpr unsigned group = tile_work::group;
  const tile_work::row row = work.written_row;
  const unsigned length = row.bytes / size;
  const unsigned count = work.written.count * row.accesses;
  const auto address = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(to));
  const auto head_of = [&](unsigned offset) { return (0U - address - offset) / size % group; };
#pragma unroll 1
  for (unsigned first = threadIdx.x; first < count; first += at_once * tile_work::threads) {
    unsigned rows[at_once];
    tile_walk::offsets found[at_once];
    for (unsigned k = 0; k < at_once; ++k) rows[k] = row.by_accesses.of(first + k * tile_work::threads);
    find_offsets(work.written, rows, found);
    bool wanted[at_once];
    unsigned values[at_once][group];
    for (unsigned k = 0; k < at_once; ++k) {
      const unsigned number = first + k * tile_work::threads;
      const unsigned i = head_of(found[k].array) + group * (number - rows[k] * row.accesses);
      wanted[k] = number < count && i + group <= length;
      found[k].array += i * size;
      gather_group<Word>(work, memory, lead + (wanted[k] ? found[k].tile : 0), wanted[k] ? i : 0, values[k]);
    }
    for (unsigned k = 0; k < at_once; ++k) {
      word<group * size> joined = {};
      for (unsigned m = 0; m < group; ++m) joined.parts[m * size / 4] += values[k][m] << m * size % 4 * 8;
      if (wanted[k]) *reinterpret_cast<word<group * size>*>(to + static_cast<int>(found[k].array)) = joined;
    }
  }
#pragma unroll 1
  for (unsigned end = threadIdx.x; end < 2 * work.written.count; end += tile_work::threads) {
    const unsigned rows[] = {end / 2};
    tile_walk::offsets found[1];
    find_offsets(work.written, rows, found);
    const bool is_tail = end % 2 != 0;
    const unsigned head = head_of(found[0].array);
    const unsigned left = is_tail ? (length - head) % group : head;
    if (left == 0) continue;
    const unsigned i = is_tail ? length - group : 0;
    unsigned values[group];
    gather_group<Word>(work, memory, lead + found[0].tile, i, values);
    Word* const words = reinterpret_cast<Word*>(to + static_cast<int>(found[0].array)) + i;
    for (unsigned m = 0; m < group; ++m) {
      if (is_tail ? m + left >= group : m < left) words[m].part = static_cast<decltype(Word::part)>(values[m]);
    }
  }
}

template <class Word, bool Grouped>
__device__ __forceinline__ void move_tile(const tile_work& work, unsigned tile, tile_memory& memory) {
  const std::byte* from = work.from;
  std::byte* to = work.to;
#pragma unroll 1
  for (unsigned a = 0; a < work.rank; ++a) {
    const tile_work::axis& axis = work.axes[a];
    const std::size_t even = std::size_t{axis.tiles.split(tile)} * axis.length;
    const auto first = static_cast<std::ptrdiff_t>(even < axis.last ? even : axis.last);
    from += first * axis.from;
    to += first * axis.to;
  }
  if constexpr (Grouped) {
    const auto lead = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from) % 16);
    read_rows(work, from, lead, memory);
    list_groups(work, memory);
    __syncthreads();
    write_rows<Word>(work, to, lead, memory);
  } else {
    read_words<Word>(work, from, memory);
    __syncthreads();
    write_words<Word>(work, to, memory);
  }
}

}  // namespace
}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#endif
