// The library's own kernels. Each device-compiled file has a private copy and registers it, so nothing with linkage
// differs between such a file and a plain one. With HIPBUF_KERNELS_COMPILED it asks for the copy in cmake/kernels.cpp.
//
// Where both sides of a copy have the same order, each thread moves the widest word that the alignment allows. Long
// rows that are not aligned are shifted into words of 16 bytes. Everything else goes in tiles through shared memory,
// where words of up to 4 bytes are read 16 bytes at a time and written in groups.
#pragma once

#include <bit>
#include <hipbuf/detail/copy/kernel_table.hpp>

#if defined(HIPBUF_DETAIL_KERNELS) && defined(HIPBUF_COMPILED) && defined(HIPBUF_KERNELS_COMPILED)

#if !defined(__HIP_DEVICE_COMPILE__) && !defined(__CUDA_ARCH__)
extern "C" __attribute__((visibility("hidden"))) void hipbuf_kernels_anchor();

namespace hipbuf::inline HIPBUF_RELEASE::detail {
/// Makes the linker take the kernels from their archive.
[[gnu::used]] static void (*const kernels_wanted)() = hipbuf_kernels_anchor;
}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
#endif

#elif defined(HIPBUF_DETAIL_KERNELS)

// Attributes for the registrations.
#ifndef HIPBUF_DETAIL_REGISTRATION
#define HIPBUF_DETAIL_REGISTRATION
#endif

#include <hipbuf/detail/copy/tile_movers.hpp>
#include <hipbuf/detail/copy/word_movers.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {
namespace {

// The block size is a multiple of the period, so each thread stores the same word throughout.
template <int = 0>
__global__ void fill_kernel(const fill_work work) {
  const word<16> value = work.pattern[threadIdx.x % work.period];
  auto* const body = reinterpret_cast<word<16>*>(work.body);
  std::size_t i = std::size_t{blockIdx.x} * blockDim.x * words_per_thread + threadIdx.x;
  for (unsigned k = 0; k < words_per_thread && i < work.words; ++k, i += blockDim.x) body[i] = value;
  if (blockIdx.x != 0 || threadIdx.x >= 16) return;
  const unsigned t = threadIdx.x;
  const auto put = [&](std::byte* target, std::size_t index) {
    *target = static_cast<std::byte>(work.pattern[index % work.period].parts[t / 4] >> 8 * (t % 4));
  };
  if (t + work.head >= 16) put(work.body - 16 + t, work.period - 1);
  if (t < work.tail) put(work.body + 16 * work.words + t, work.words);
}

template <class Word, unsigned Words>
__global__ void pack_kernel(const move_work work) {
  move_words<Word, Words>(work, blockIdx.x);
}

template <int = 0>
__global__ void realign_kernel(const move_work work) {
  move_realigned(work, blockIdx.x);
}

template <class Word, bool Grouped>
__global__ void __launch_bounds__(tile_work::threads) transpose_kernel(const tile_work work) {
  __shared__ tile_memory memory;
  move_tile<Word, Grouped>(work, blockIdx.x, memory);
}

template <class Work>
hipError_t launch_work(void (*kernel)(Work), std::size_t blocks, unsigned threads, Work work, hipStream_t stream) {
  void* arguments[] = {&work};
  return launch_kernel(kernel, dim3(static_cast<unsigned>(blocks)), dim3(threads), arguments, 0, stream);
}

/// A yes is remembered until the program starts to end. The handler that forgets it is registered after the one that
/// drops the kernels, and so runs before it.
hipError_t query_kernels_usable(bool& usable) {
  static std::atomic<bool> known{false};
  usable = known.load(std::memory_order_relaxed);
  if (usable) return hipSuccess;
  void (*const kernel)(fill_work) = fill_kernel<>;
  const hipError_t status = query_kernel_registered(reinterpret_cast<const void*>(kernel), usable);
  if (status != hipSuccess || !usable) return status;
  [[maybe_unused]] static const bool remembered = known = std::atexit([] { known = false; }) == 0;
  return hipSuccess;
}

using move_kernel = void (*)(move_work);

HIPBUF_DETAIL_REGISTRATION kernel_registration<kernel_table> kernels_of_this_file(
    kernel_tables,
    {
        [](const fill_work& work, hipStream_t stream) {
          const unsigned threads =
              64 * work.period <= 1024 ? 64 * work.period * (work.period < 3 ? 4 / work.period : 1) : 32 * work.period;
          return launch_work(fill_kernel<>, work.words / (std::size_t{threads} * words_per_thread) + 1, threads, work,
                             stream);
        },
        [](const move_work& work, hipStream_t stream) {
          const move_kernel several[] = {pack_kernel<word<1>, words_per_thread>, pack_kernel<word<2>, words_per_thread>,
                                         pack_kernel<word<4>, words_per_thread>, pack_kernel<word<8>, words_per_thread>,
                                         pack_kernel<word<16>, words_per_thread>};
          const move_kernel single[] = {pack_kernel<word<8>, 1>, pack_kernel<word<16>, 1>};
          if (work.realigned_run != 0)
            return launch_work(realign_kernel<>, work.blocks(), threads_per_block, work, stream);
          const bool is_short = work.word_bytes >= 8 && work.count <= 1U << 19U;
          return launch_work(is_short ? single[work.word_bytes / 16] : several[std::countr_zero(work.word_bytes)],
                             is_short ? (work.count - 1) / threads_per_block + 1 : work.blocks(), threads_per_block,
                             work, stream);
        },
        [](const tile_work& work, hipStream_t stream) {
          void (*const by_kind[])(tile_work) = {transpose_kernel<word<1>, false>,  transpose_kernel<word<2>, false>,
                                                transpose_kernel<word<4>, false>,  transpose_kernel<word<8>, false>,
                                                transpose_kernel<word<16>, false>, transpose_kernel<word<1>, true>,
                                                transpose_kernel<word<2>, true>,   transpose_kernel<word<4>, true>};
          return launch_work(by_kind[work.kind()], work.tiles, tile_work::threads, work, stream);
        },
        query_kernels_usable,
    });

}  // namespace
}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#endif
