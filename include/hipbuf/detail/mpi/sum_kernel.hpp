// The kernel that adds strided arrays to others. It is registered as those of copy/kernels.hpp are, and needs no MPI.
#pragma once

#include <hipbuf/detail/batch/kernel_table.hpp>
#include <hipbuf/detail/copy/kernels.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Its words are numbers.
struct sum_work {
  move_work move;
  bool floating;
};

struct sum_kernels {
  hipError_t (*add)(const batch_work<sum_work>&, std::size_t blocks, hipStream_t);
  hipError_t (*query_usable)(bool& usable);
  sum_kernels* next = nullptr;
};

HIPBUF_DETAIL_SHARED inline constinit std::atomic<sum_kernels*> sum_kernel_tables{nullptr};

#if defined(HIPBUF_DETAIL_KERNELS) && !(defined(HIPBUF_COMPILED) && defined(HIPBUF_KERNELS_COMPILED))
namespace {

template <class Number>
__device__ __forceinline__ void add_element(std::byte* to, const std::byte* from) {
  Number& sum = *reinterpret_cast<Number*>(to);
  sum = static_cast<Number>(sum + *reinterpret_cast<const Number*>(from));
}

template <int = 0>
__global__ void __launch_bounds__(threads_per_block) sum_kernel(const batch_work<sum_work> work) {
  const batch_block mine = work.blocks[blockIdx.x];
  const sum_work& sum = work.moves[mine.move];
  unsigned index[words_per_thread];
  std::ptrdiff_t from[words_per_thread] = {};
  std::ptrdiff_t to[words_per_thread] = {};
  for (unsigned k = 0; k < words_per_thread; ++k) {
    index[k] = (mine.block * words_per_thread + k) * threads_per_block + threadIdx.x;
  }
  add_offsets(sum.move, 0, index, from, to);
  const unsigned bytes = sum.move.word_bytes;
  for (unsigned k = 0; k < words_per_thread; ++k) {
    if (index[k] != 0) continue;
    std::byte* const a = sum.move.to + to[k];
    const std::byte* const b = sum.move.from + from[k];
    if (sum.floating) {
      bytes == 8 ? add_element<double>(a, b) : add_element<float>(a, b);
    } else if (bytes >= 4) {
      bytes == 8 ? add_element<unsigned long long>(a, b) : add_element<unsigned>(a, b);
    } else {
      bytes == 2 ? add_element<unsigned short>(a, b) : add_element<unsigned char>(a, b);
    }
  }
}

HIPBUF_DETAIL_REGISTRATION kernel_registration<sum_kernels> sum_kernels_of_this_file(
    sum_kernel_tables, {[](const batch_work<sum_work>& work, std::size_t blocks, hipStream_t stream) {
                          return launch_work(sum_kernel<>, blocks, threads_per_block, work, stream);
                        },
                        query_kernels_usable});

}  // namespace
#endif

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
