// Device code that carries out a block's share of a move_work.
#pragma once

#include <hipbuf/detail/copy/kernel_table.hpp>

#ifdef HIPBUF_DETAIL_KERNELS

namespace hipbuf::inline HIPBUF_RELEASE::detail {
namespace {

// Adds the offsets of each index along the axes from `lowest` up. An index with something left over was past the end.
template <unsigned Words>
__device__ __forceinline__ void add_offsets(const move_work& work, unsigned lowest, unsigned (&index)[Words],
                                            std::ptrdiff_t (&from)[Words], std::ptrdiff_t (&to)[Words]) {
  for (unsigned a = lowest; a < work.rank; ++a) {
    const move_work::axis axis = work.axes[a];
    for (unsigned k = 0; k < Words; ++k) {
      const unsigned i = axis.extent.split(index[k]);
      from[k] += i * axis.from;
      to[k] += i * axis.to;
    }
  }
}

// `Words` to a thread: several keep the memory busy in a long copy, and one spreads a short copy over the device.
template <class Word, unsigned Words>
__device__ __forceinline__ void move_words(const move_work& work, unsigned block) {
  const unsigned first = block * threads_per_block * Words + threadIdx.x;
  if (first >= work.count) return;
  unsigned index[Words];
  std::ptrdiff_t from[Words] = {};
  std::ptrdiff_t to[Words] = {};
  for (unsigned k = 0; k < Words; ++k) index[k] = first + k * threads_per_block;
  add_offsets(work, 0, index, from, to);
  // All the loads come first, to be in flight together.
  Word values[Words] = {};
  for (unsigned k = 0; k < Words; ++k) {
    if (index[k] == 0) values[k] = *reinterpret_cast<const Word*>(work.from + from[k]);
  }
  for (unsigned k = 0; k < Words; ++k) {
    if (index[k] == 0) *reinterpret_cast<Word*>(work.to + to[k]) = values[k];
  }
}

// Writes aligned words of 16 bytes, each shifted out of five aligned words of 4. From 3 to 18 bytes at either end of a
// run go singly, so that nothing outside it is read.
template <unsigned Words = move_work::realigned_per_thread>
__device__ __forceinline__ void move_realigned(const move_work& work, unsigned block) {
  unsigned index[Words];
  unsigned place[Words];
  std::ptrdiff_t from[Words] = {};
  std::ptrdiff_t to[Words] = {};
  for (unsigned k = 0; k < Words; ++k) {
    index[k] = (block * Words + k) * threads_per_block + threadIdx.x;
    place[k] = work.axes[0].extent.split(index[k]);
  }
  add_offsets(work, 1, index, from, to);
  unsigned head[Words];
  unsigned tail[Words];  // where it begins
  unsigned shift[Words];
  unsigned parts[Words][5] = {};
  std::byte ends[Words][2] = {};
  for (unsigned k = 0; k < Words; ++k) {
    if (index[k] != 0) continue;
    const std::byte* const run = work.from + from[k];
    head[k] = (13 - static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(work.to + to[k]))) % 16 + 3;
    tail[k] = head[k] + (work.realigned_run - head[k] - 3) / 16 * 16;
    shift[k] = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(run + head[k])) % 4;
    if (const unsigned at = head[k] + 16 * place[k]; at < tail[k]) {
      for (unsigned p = 0; p < 4; ++p) parts[k][p] = reinterpret_cast<const unsigned*>(run + (at - shift[k]))[p];
      if (shift[k] != 0) parts[k][4] = reinterpret_cast<const unsigned*>(run + (at - shift[k]))[4];
    }
    if (place[k] < head[k]) ends[k][0] = run[place[k]];
    if (tail[k] + place[k] < work.realigned_run) ends[k][1] = run[tail[k] + place[k]];
  }
  for (unsigned k = 0; k < Words; ++k) {
    if (index[k] != 0) continue;
    std::byte* const run = work.to + to[k];
    word<16> value;
    for (unsigned p = 0; p < 4; ++p) {
      value.parts[p] = static_cast<unsigned>((std::uint64_t{parts[k][p + 1]} << 32U | parts[k][p]) >> 8 * shift[k]);
    }
    if (const unsigned at = head[k] + 16 * place[k]; at < tail[k]) *reinterpret_cast<word<16>*>(run + at) = value;
    if (place[k] < head[k]) run[place[k]] = ends[k][0];
    if (tail[k] + place[k] < work.realigned_run) run[tail[k] + place[k]] = ends[k][1];
  }
}

}  // namespace
}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#endif
