// The kernel language. Kernels compiled at run time get a copy of this text, so it uses no standard header.
#ifndef HIPBUF_SIM_LANGUAGE_HPP
#define HIPBUF_SIM_LANGUAGE_HPP

#include "../../../detail/base/release.hpp"

#ifndef HIPBUF_SIM_SHARED
// Marks what exists once in a process, even across libraries built with hidden visibility.
#define HIPBUF_SIM_SHARED __attribute__((visibility("default")))
#endif

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the names and forms are HIP's
#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#ifdef HIPBUF_SIM_TRANSLATED
#define __shared__ hipbuf_sim_shared  // for cmake/sim-translate.cmake to find
#else
#define __shared__ thread_local  // all threads of a block run on one host thread
#endif
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) type* const name = static_cast<type*>(::hipbuf::sim::detail::running->shared);

struct dim3 {
  constexpr dim3(unsigned nx = 1, unsigned ny = 1, unsigned nz = 1) noexcept : x(nx), y(ny), z(nz) {}
  unsigned x, y, z;
};

HIPBUF_SIM_SHARED inline thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;
inline constexpr int warpSize = 64;

#define hipThreadIdx_x (threadIdx.x)
#define hipThreadIdx_y (threadIdx.y)
#define hipThreadIdx_z (threadIdx.z)
#define hipBlockIdx_x (blockIdx.x)
#define hipBlockIdx_y (blockIdx.y)
#define hipBlockIdx_z (blockIdx.z)
#define hipBlockDim_x (blockDim.x)
#define hipBlockDim_y (blockDim.y)
#define hipBlockDim_z (blockDim.z)
#define hipGridDim_x (gridDim.x)
#define hipGridDim_y (gridDim.y)
#define hipGridDim_z (gridDim.z)

namespace hipbuf {
inline namespace HIPBUF_RELEASE {
namespace sim {
namespace detail {

/// What the lanes of a warp have handed to one call of a warp function.
struct warp_values {
  unsigned long long active;
  unsigned long long of_lane[warpSize];
};

/// All that one thread of a kernel knows of the simulator.
struct kernel_thread {
  dim3 index, block_index, block_size, grid_size;
  void* shared = nullptr;
  void (*barrier)(void* scheduler) = nullptr;
  /// Waits for the lanes in `mask` or, if that is 0, for those that get to the same line.
  const warp_values* (*exchange)(void* scheduler, unsigned long long value, unsigned long long mask,
                                 int line) = nullptr;
  void* scheduler = nullptr;
};

HIPBUF_SIM_SHARED inline thread_local const kernel_thread* running = nullptr;

inline void become(const kernel_thread* thread) noexcept {
  running = thread;
  threadIdx = thread->index;
  blockIdx = thread->block_index;
  blockDim = thread->block_size;
  gridDim = thread->grid_size;
}

/// What a code object tells of each of its kernels, in the array `hipbuf_sim_kernels`. A null name ends it.
struct kernel_entry {
  const char* name;
  const unsigned* parameter_sizes;  ///< A 0 ends them.
  const unsigned* parameter_alignments;
  void (*run)(void* const* arguments, const kernel_thread* thread);
};

/// Keeps a parameter out of deduction, so that `atomicAdd(unsigned_pointer, 1)` compiles.
template <class T>
struct operand {
  using type = T;
};

/// Kernels on different streams can run on different host threads, so this is a real atomic.
template <class T, class Change>
T update(T* address, Change change) {
  T before;
  __atomic_load(address, &before, __ATOMIC_RELAXED);
  T after = change(before);
  while (!__atomic_compare_exchange(address, &before, &after, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    after = change(before);
  }
  return before;
}

}  // namespace detail
}  // namespace sim
}  // namespace HIPBUF_RELEASE
}  // namespace hipbuf

// It is static since another version of the simulator, with state of its own, may be in the process.
static inline void __syncthreads() {
  const auto* const self = hipbuf::sim::detail::running;
  self->barrier(self->scheduler);
  hipbuf::sim::detail::become(self);
}

inline void __threadfence_system() {
  static char order;  // ThreadSanitizer does not follow a bare fence
  __atomic_exchange_n(&order, 0, __ATOMIC_SEQ_CST);
}
inline void __threadfence() { __threadfence_system(); }
inline void __threadfence_block() {}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(static_cast<unsigned>(bits)); }
inline int __clzll(long long bits) { return bits == 0 ? 64 : __builtin_clzll(static_cast<unsigned long long>(bits)); }

inline unsigned __bitextract_u32(unsigned bits, unsigned offset, unsigned width) {
  return bits >> offset % 32 & ((1U << width % 32) - 1);
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(static_cast<unsigned long long>(a) * b >> 32);
}

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(static_cast<__uint128_t>(a) * b >> 64);
}

#define HIPBUF_SIM_ATOMIC(name, result)                                                               \
  template <class T>                                                                                  \
  T name(T* address, typename hipbuf::sim::detail::operand<T>::type value) {                          \
    return hipbuf::sim::detail::update(address, [=]([[maybe_unused]] T old) -> T { return result; }); \
  }
HIPBUF_SIM_ATOMIC(atomicAdd, (old + value))
HIPBUF_SIM_ATOMIC(unsafeAtomicAdd, (old + value))
HIPBUF_SIM_ATOMIC(safeAtomicAdd, (old + value))
HIPBUF_SIM_ATOMIC(atomicAdd_system, (old + value))
HIPBUF_SIM_ATOMIC(atomicSub, (old - value))
HIPBUF_SIM_ATOMIC(atomicInc, (old >= value ? 0 : old + 1))
HIPBUF_SIM_ATOMIC(atomicDec, (old == 0 || old > value ? value : old - 1))
HIPBUF_SIM_ATOMIC(atomicMin, (value < old ? value : old))
HIPBUF_SIM_ATOMIC(atomicMax, (old < value ? value : old))
HIPBUF_SIM_ATOMIC(atomicExch, value)
HIPBUF_SIM_ATOMIC(atomicAnd, (old & value))
HIPBUF_SIM_ATOMIC(atomicOr, (old | value))
HIPBUF_SIM_ATOMIC(atomicXor, (old ^ value))
#undef HIPBUF_SIM_ATOMIC
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

template <class T>
T atomicCAS(T* address, typename hipbuf::sim::detail::operand<T>::type expected,
            typename hipbuf::sim::detail::operand<T>::type value) {
  return hipbuf::sim::detail::update(address, [=](T old) { return old == expected ? value : old; });
}

#endif
