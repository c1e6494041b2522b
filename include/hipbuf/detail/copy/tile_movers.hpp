// Device code that moves one tile of a tile_work.
#pragma once

#include <hipbuf/detail/copy/tile_rows.hpp>

#ifdef HIPBUF_DETAIL_KERNELS

namespace hipbuf::inline HIPBUF_RELEASE::detail {
namespace {

template <class Word>
__device__ __forceinline__ void read_words(const tile_work& work, const std::byte* from, tile_memory& memory) {
  constexpr unsigned at_once = bytes_in_flight / (sizeof(Word) < 4 ? 8 : sizeof(Word));
  static_assert(tile_work::capacity % (sizeof(Word) * at_once * tile_work::threads) == 0, "every store is in the tile");
  const unsigned count = work.read.count;
  const bank_shuffle shuffle = work.shuffle;
  HIPBUF_DETAIL_ROLLED
  for (unsigned first = threadIdx.x; first < count; first += at_once * tile_work::threads) {
    unsigned numbers[at_once];
    tile_walk::offsets found[at_once];
    Word values[at_once];
    for (unsigned k = 0; k < at_once; ++k) numbers[k] = at_most(first + k * tile_work::threads, count - 1);
    find_offsets(work.read, numbers, found);
    for (unsigned k = 0; k < at_once; ++k)
      values[k] = reinterpret_cast<const Word*>(from)[static_cast<int>(found[k].array)];
    for (unsigned k = 0; k < at_once; ++k) {
      memory.at<Word>(shuffle((first + k * tile_work::threads) * unsigned{sizeof(Word)})) = values[k];
    }
  }
}

template <class Word>
__device__ __forceinline__ void write_words(const tile_work& work, std::byte* to, tile_memory& memory) {
  constexpr unsigned at_once = sizeof(Word) <= 4 ? 8 : 4;
  const unsigned count = work.written.count;
  const bank_shuffle shuffle = work.shuffle;
  HIPBUF_DETAIL_ROLLED
  for (unsigned first = threadIdx.x; first < count; first += at_once * tile_work::threads) {
    unsigned numbers[at_once];
    tile_walk::offsets found[at_once];
    Word values[at_once];
    for (unsigned k = 0; k < at_once; ++k) numbers[k] = at_most(first + k * tile_work::threads, count - 1);
    find_offsets(work.written, numbers, found);
    for (unsigned k = 0; k < at_once; ++k) values[k] = memory.at<Word>(shuffle(found[k].tile));
    for (unsigned k = 0; k < at_once; ++k) {
      if (first + k * tile_work::threads < count)
        reinterpret_cast<Word*>(to)[static_cast<int>(found[k].array)] = values[k];
    }
  }
}

template <class Word, bool Grouped>
__device__ __forceinline__ void move_tile(const tile_work& work, unsigned tile, tile_memory& memory) {
  std::ptrdiff_t read_from = 0;
  std::ptrdiff_t written_to = 0;
  HIPBUF_DETAIL_ROLLED
  for (unsigned a = 0; a < work.rank; ++a) {
    const tile_work::axis& axis = work.axes[a];
    const std::size_t even = std::size_t{axis.tiles.split(tile)} * axis.length;
    const auto first = static_cast<std::ptrdiff_t>(even < axis.last ? even : axis.last);
    read_from += first * axis.from;
    written_to += first * axis.to;
  }
  const std::byte* const from = work.from + read_from;
  std::byte* const to = work.to + written_to;
  if constexpr (Grouped) {
    const auto lead = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from) % 16);
    if (read_from + work.tile_begin - 15 < work.begin || read_from + work.tile_end + 15 > work.end) {
      read_rows_at_edge(work, from, lead, read_from, memory);
    } else {
      read_rows(work, from - lead, lead, memory);
    }
    list_groups<tile_work::group_of(sizeof(Word))>(work, memory);
    __syncthreads();
    write_groups<Word>(work, to, lead, memory);
    write_ends<Word>(work, to, lead, memory);
  } else {
    read_words<Word>(work, from, memory);
    __syncthreads();
    write_words<Word>(work, to, memory);
  }
}

}  // namespace
}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#endif
