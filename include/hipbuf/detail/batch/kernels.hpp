// The kernels of batches, gathers and scatters. They are registered as those of copy/kernels.hpp are.
#pragma once

#include <bit>
#include <hipbuf/detail/batch/kernel_table.hpp>
#include <hipbuf/detail/copy/kernels.hpp>

#if defined(HIPBUF_DETAIL_KERNELS) && !(defined(HIPBUF_COMPILED) && defined(HIPBUF_KERNELS_COMPILED))

namespace hipbuf::inline HIPBUF_RELEASE::detail {
namespace {

template <int = 0>
__global__ void __launch_bounds__(threads_per_block) batch_pack_kernel(const batch_work<move_work> work) {
  const batch_block mine = work.blocks[blockIdx.x];
  const move_work& move = work.moves[mine.move];
  if (move.realigned_run != 0) return move_realigned(move, mine.block);
  switch (move.word_bytes) {
    case 16:
      return move_words<word<16>, words_per_thread>(move, mine.block);
    case 8:
      return move_words<word<8>, words_per_thread>(move, mine.block);
    case 4:
      return move_words<word<4>, words_per_thread>(move, mine.block);
    case 2:
      return move_words<word<2>, words_per_thread>(move, mine.block);
    default:
      return move_words<word<1>, words_per_thread>(move, mine.block);
  }
}

template <int = 0>
__global__ void __launch_bounds__(tile_work::threads) batch_transpose_kernel(const batch_work<tile_work> work) {
  // Fetched at once, its fields cost one wait and not one each.
  __shared__ word<8> fetched[sizeof(tile_work) / 8];
  __shared__ tile_memory memory;
  static_assert(sizeof(tile_work) / 8 <= tile_work::threads);
  const batch_block mine = work.blocks[blockIdx.x];
  if (threadIdx.x < sizeof(tile_work) / 8) {
    fetched[threadIdx.x] = reinterpret_cast<const word<8>*>(work.moves + mine.move)[threadIdx.x];
  }
  __syncthreads();
  const auto& move = *reinterpret_cast<const tile_work*>(fetched);
  switch (move.kind()) {
    case 0:
      return move_tile<word<1>, false>(move, mine.block, memory);
    case 1:
      return move_tile<word<2>, false>(move, mine.block, memory);
    case 2:
      return move_tile<word<4>, false>(move, mine.block, memory);
    case 3:
      return move_tile<word<8>, false>(move, mine.block, memory);
    case 4:
      return move_tile<word<16>, false>(move, mine.block, memory);
    case 5:
      return move_tile<word<1>, true>(move, mine.block, memory);
    case 6:
      return move_tile<word<2>, true>(move, mine.block, memory);
    default:
      return move_tile<word<4>, true>(move, mine.block, memory);
  }
}

// A negative index becomes a huge one.
__device__ __forceinline__ unsigned long long index_at(const index_work& work, unsigned position) {
  if (work.index_bytes == 8) return reinterpret_cast<const unsigned long long*>(work.indices)[position];
  const unsigned long long bits = work.index_bytes == 4 ? reinterpret_cast<const unsigned*>(work.indices)[position]
                                  : work.index_bytes == 2
                                      ? reinterpret_cast<const unsigned short*>(work.indices)[position]
                                      : reinterpret_cast<const unsigned char*>(work.indices)[position];
  const unsigned long long sign = work.is_signed ? 1ULL << (8 * work.index_bytes - 1) : 0;
  return (bits ^ sign) - sign;
}

__device__ __forceinline__ void leave_fault(const index_work& work, unsigned long long position,
                                            unsigned long long index) {
  const unsigned long long earlier = atomicCAS(&work.claim->call, ~0ULL, work.number);
  if (earlier != ~0ULL && earlier != work.number) return;
  constexpr unsigned bits = fault_claim::index_bits;
  for (unsigned part = 0; part < 3; ++part) {
    atomicMin(&work.claim->least[part], position << bits | (index >> part * bits & ((1U << bits) - 1)));
  }
  if (earlier != ~0ULL) return;
  work.notice->call = work.call;
  work.notice->negative_possible = work.is_signed;
  __threadfence_system();
  *static_cast<volatile unsigned*>(&work.notice->raised) = 1;
  __threadfence_system();
  *static_cast<volatile unsigned*>(work.notice->any_raised) = 1;
}

template <class Word>
__global__ void __launch_bounds__(threads_per_block) index_kernel(const index_work work) {
  const unsigned first = blockIdx.x * threads_per_block * words_per_thread + threadIdx.x;
  unsigned long long index[words_per_thread] = {};
  unsigned position[words_per_thread];
  unsigned part[words_per_thread];
  bool inside[words_per_thread];
  // As in move_words, all the loads of a kind are in flight together.
  for (unsigned k = 0; k < words_per_thread; ++k) {
    position[k] = first + k * threads_per_block;
    inside[k] = position[k] < work.count;
    part[k] = work.words.split(position[k]);
    if (inside[k]) index[k] = index_at(work, position[k]);
  }
  Word* const values = reinterpret_cast<Word*>(work.values);
  Word* const packed = reinterpret_cast<Word*>(work.packed) + first;
  Word moved[words_per_thread] = {};
  for (unsigned k = 0; k < words_per_thread; ++k) {
    if (!inside[k] || index[k] >= work.call.values) continue;
    // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result): it is below 1024
    moved[k] = work.scatters ? packed[k * threads_per_block] : values[index[k] * work.words.value + part[k]];
  }
  for (unsigned k = 0; k < words_per_thread; ++k) {
    if (inside[k] && index[k] < work.call.values) {
      // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result): it is below 1024
      (work.scatters ? values[index[k] * work.words.value + part[k]] : packed[k * threads_per_block]) = moved[k];
    } else if (inside[k] && part[k] == 0) {
      leave_fault(work, work.first + position[k], index[k]);
    }
  }
}

__device__ __forceinline__ void copy_word(std::byte* to, const std::byte* from, unsigned bytes) {
  switch (bytes) {
    case 16:
      return void(*reinterpret_cast<word<16>*>(to) = *reinterpret_cast<const word<16>*>(from));
    case 8:
      return void(*reinterpret_cast<word<8>*>(to) = *reinterpret_cast<const word<8>*>(from));
    case 4:
      return void(*reinterpret_cast<word<4>*>(to) = *reinterpret_cast<const word<4>*>(from));
    case 2:
      return void(*reinterpret_cast<word<2>*>(to) = *reinterpret_cast<const word<2>*>(from));
    default:
      *to = *from;
  }
}

// Pass k of a scatter of tiny elements: the sources that agree with the words that are there so far write word k.
__device__ __forceinline__ void scatter_next_word(const index_work& work, std::byte* to, const std::byte* from) {
  const unsigned done = work.pass * work.word_bytes;
  for (unsigned i = 0; i < done; ++i) {
    if (to[i] != from[i]) return;
  }
  copy_word(to + done, from + done, work.word_bytes);
}

// Scatters elements of several words, so that each arrives whole even if an index repeats, with no memory of its own.
//
// In pass 0 each source writes its position to a slot in its destination. In pass 1 the one whose position stayed
// writes the element, and the slot last. If what goes there happens to be a rival's position, that one may then write
// its own element over it, which is as good.
template <int = 0>
__global__ void __launch_bounds__(threads_per_block) scatter_kernel(const index_work work) {
  __shared__ bool has_won[threads_per_block];
  const unsigned positions = work.count / work.words.value;
  const unsigned position = (blockIdx.x * threads_per_block + threadIdx.x) / work.group;
  const unsigned lane = threadIdx.x % work.group;
  const unsigned long long index = position < positions ? index_at(work, position) : 0;
  const bool valid = position < positions && index < work.call.values;
  const std::size_t bytes = std::size_t{work.words.value} * work.word_bytes;
  std::byte* const to = work.values + (valid ? index * bytes : 0);
  const std::byte* const from = work.packed + (valid ? position * bytes : 0);
  if (work.pass == 0 && position < positions && !valid) leave_fault(work, work.first + position, index);
  if (bytes < holds_aligned_word) return valid ? scatter_next_word(work, to, from) : void();

  const std::size_t slot_at = -reinterpret_cast<std::uintptr_t>(to) % 4;
  auto* const slot = reinterpret_cast<volatile unsigned*>(to + slot_at);
  if (work.pass == 0 && valid) *slot = position;
  if (work.pass == 0) return;

  bool won = valid && lane == 0 && *slot == position;
  if (work.group != 1) {
    has_won[threadIdx.x] = won;
    __syncthreads();
    won = has_won[threadIdx.x - lane];
  }
  unsigned last = 0;
  if (won) {
    for (std::size_t at = std::size_t{lane} * work.word_bytes; at < bytes;
         at += std::size_t{work.group} * work.word_bytes) {
      if (at < slot_at || at >= slot_at + 4) copy_word(to + at, from + at, work.word_bytes);
    }
    for (unsigned i = 0; i < 4; ++i) last |= static_cast<unsigned>(from[slot_at + i]) << 8 * i;
    if (last < positions && last != position && index_at(work, last) == index) __threadfence_system();
  }
  if (work.group != 1) __syncthreads();
  if (!won || lane != 0) return;
  if (work.word_bytes > 4) return copy_word(to, from, work.word_bytes);
  *slot = last;
}

// AMD's quick floating-point atomics, which a compiler option can choose, do nothing outside the device's own memory.
template <class Number, class Bits>
__device__ __forceinline__ void add_atomically(std::byte* to, const std::byte* from, [[maybe_unused]] bool local) {
  const Number term = *reinterpret_cast<const Number*>(from);
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600
  if (local) return void(atomicAdd(reinterpret_cast<Number*>(to), term));
#endif
  for (Bits seen = 0, expected = 1; seen != expected;) {
    expected = seen;
    Number sum;
    __builtin_memcpy(&sum, &seen, sizeof sum);
    sum += term;
    __builtin_memcpy(&seen, &sum, sizeof sum);
    seen = atomicCAS(reinterpret_cast<Bits*>(to), expected, seen);
  }
}

template <int = 0>
__global__ void __launch_bounds__(threads_per_block) scatter_add_kernel(const index_work work) {
  unsigned position = blockIdx.x * threads_per_block + threadIdx.x;
  if (position >= work.count) return;
  const std::byte* const from = work.packed + std::size_t{position} * work.word_bytes;
  const unsigned part = work.words.split(position);
  const unsigned long long index = index_at(work, position);
  if (index >= work.call.values) return part == 0 ? leave_fault(work, work.first + position, index) : void();
  std::byte* const to = work.values + (index * work.words.value + part) * work.word_bytes;
  using wide = unsigned long long;
  if (work.word_bytes == 4) {
    return work.floating ? add_atomically<float, unsigned>(to, from, work.local)
                         : add_atomically<unsigned, unsigned>(to, from, true);
  }
  work.floating ? add_atomically<double, wide>(to, from, work.local) : add_atomically<wide, wide>(to, from, true);
}

HIPBUF_DETAIL_REGISTRATION kernel_registration<batch_kernels> batch_kernels_of_this_file(
    batch_kernel_tables,
    {
        [](const batch_work<move_work>& work, std::size_t blocks, hipStream_t stream) {
          return launch_work(batch_pack_kernel<>, blocks, threads_per_block, work, stream);
        },
        [](const batch_work<tile_work>& work, std::size_t blocks, hipStream_t stream) {
          return launch_work(batch_transpose_kernel<>, blocks, tile_work::threads, work, stream);
        },
        [](const index_work& work, hipStream_t stream) {
          void (*const by_size[])(index_work) = {index_kernel<word<1>>, index_kernel<word<2>>, index_kernel<word<4>>,
                                                 index_kernel<word<8>>, index_kernel<word<16>>};
          return launch_work(by_size[std::countr_zero(work.word_bytes)],
                             (work.count - 1) / (threads_per_block * words_per_thread) + 1, threads_per_block, work,
                             stream);
        },
        [](const index_work& work, hipStream_t stream) {
          const std::size_t threads = std::size_t{work.count / work.words.value} * work.group;
          return launch_work(scatter_kernel<>, (threads - 1) / threads_per_block + 1, threads_per_block, work, stream);
        },
        [](const index_work& work, hipStream_t stream) {
          return launch_work(scatter_add_kernel<>, (work.count - 1) / threads_per_block + 1, threads_per_block, work,
                             stream);
        },
        query_kernels_usable,
    });

}  // namespace
}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#endif
