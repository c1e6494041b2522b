// Device code that finds the words of a tile. Nothing about tiles depends on the width of a wavefront. A thread that
// has nothing left to do repeats the last access, which costs less than a branch.
#pragma once

#include <hipbuf/detail/copy/kernel_table.hpp>

#ifdef HIPBUF_DETAIL_KERNELS

// Keeps the compiler from unrolling a loop, which would only cost registers.
#ifdef HIPBUF_SIMULATOR
#define HIPBUF_DETAIL_ROLLED
#else
#define HIPBUF_DETAIL_ROLLED _Pragma("unroll 1")
#endif

namespace hipbuf::inline HIPBUF_RELEASE::detail {
namespace {

struct tile_memory {
  word<16> words[tile_work::capacity / 16];
  /// See `group_from`. It is a little larger than that needs, which keeps a sixth block off a multiprocessor of
  /// NVIDIA's. That would take the last of the cache, where loads wait, and cost an eighth of the speed.
  word<16> groups[tile_work::threads * 21 / 16];

  template <class T>
  __device__ __forceinline__ T& at(unsigned offset) {
    return *reinterpret_cast<T*>(reinterpret_cast<std::byte*>(words) + offset);
  }
  /// Stores a wide word whose first part belongs at a shuffled offset. Four narrow stores would collide in the banks.
  __device__ __forceinline__ void put(unsigned offset, word<16> value) {
    for (unsigned bit = 1; bit <= 2; ++bit) {
      const word<16> before = value;
      for (unsigned p = 0; p < 4; ++p)
        value.parts[p] = (offset & 4 * bit) != 0 ? before.parts[p ^ bit] : before.parts[p];
    }
    at<word<16>>(offset & ~15U) = value;
  }
  /// Where the words of the group that starts at word `i` of a row lie in the tile, in 16 bits each. The gaps keep
  /// neighbouring threads in different banks. There is room for `i` from `-Group` on.
  template <unsigned Group>
  __device__ __forceinline__ word<sizeof(short) * Group>& group_from(unsigned i) {
    return reinterpret_cast<word<sizeof(short) * Group>*>(groups)[i + Group + (i + Group) / Group];
  }
};

__device__ __forceinline__ unsigned at_most(unsigned n, unsigned most) { return n < most ? n : most; }

/// What each thread loads before it waits for any of it.
constexpr unsigned bytes_in_flight = 64;

template <unsigned N>
__device__ __forceinline__ void find_offsets(const tile_walk& walk, const unsigned (&numbers)[N],
                                             tile_walk::offsets (&found)[N]) {
  for (unsigned k = 0; k < N; ++k) found[k] = {numbers[k] * walk.step.array, numbers[k] * walk.step.tile};
  HIPBUF_DETAIL_ROLLED
  for (unsigned a = 0; a < walk.rank; ++a) {
    const tile_walk::turn turn = walk.turns[a];
    for (unsigned k = 0; k < N; ++k) {
      const unsigned passed = turn.period.of(numbers[k]);
      found[k].array += passed * turn.jump.array;
      found[k].tile += passed * turn.jump.tile;
    }
  }
}

}  // namespace
}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#endif
