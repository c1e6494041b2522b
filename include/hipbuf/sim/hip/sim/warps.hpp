// Shuffles and votes. Kernels compiled at run time get a copy of this text after that of language.hpp.
#ifndef HIPBUF_SIM_WARPS_HPP
#define HIPBUF_SIM_WARPS_HPP

#ifndef HIPBUF_SIM_LANGUAGE_HPP
#include "language.hpp"
#endif

// NOLINTBEGIN(bugprone-reserved-identifier): the names are HIP's. They are static as __syncthreads is.
static inline unsigned __lane_id() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}

namespace hipbuf {
inline namespace HIPBUF_RELEASE {
namespace sim {
namespace detail {

using lane_mask = unsigned long long;

inline const warp_values& exchange_in_warp(unsigned long long value, lane_mask mask, int line) {
  const kernel_thread* const self = running;
  const warp_values* const all = self->exchange(self->scheduler, value, mask, line);
  become(self);
  return *all;
}

/// The value of the lane that is `place` lanes into this thread's group of `width`, or its own if there is no such
/// place. A lane that takes no part gives 0, as on AMD.
template <class T>
static T shuffle(T value, long long place, int width, lane_mask mask, int line) {
  static_assert(sizeof(T) <= sizeof(long long), "a shuffle moves a number");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  const warp_values& all = exchange_in_warp(bits, mask, line);
  if (place < 0 || place >= width) return value;
  const long long lane = (static_cast<int>(__lane_id()) & -width) + place;
  __builtin_memcpy(&value, &all.of_lane[lane % warpSize], sizeof value);
  return value;
}

static inline long long place_in_group(int width) { return static_cast<int>(__lane_id()) & (width - 1); }

/// The lanes that take part and for which `predicate` holds.
inline lane_mask vote(bool predicate, lane_mask mask, int line) {
  const warp_values& all = exchange_in_warp(predicate ? 1 : 0, mask, line);
  lane_mask ayes = 0;
  for (int lane = 0; lane < warpSize; ++lane) ayes |= all.of_lane[lane] << lane;
  return ayes;
}

}  // namespace detail
}  // namespace sim
}  // namespace HIPBUF_RELEASE
}  // namespace hipbuf

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HIPBUF_SIM_SHUFFLE(name, Step, place)                                               \
  template <class T>                                                                        \
  static T name(T value, Step step, int width = warpSize, int line = __builtin_LINE()) {    \
    return hipbuf::sim::detail::shuffle(value, place, width, 0, line);                      \
  }                                                                                         \
  template <class T>                                                                        \
  static T name##_sync(unsigned long long mask, T value, Step step, int width = warpSize) { \
    return hipbuf::sim::detail::shuffle(value, place, width, mask, 0);                      \
  }
HIPBUF_SIM_SHUFFLE(__shfl, int, step&(width - 1))
HIPBUF_SIM_SHUFFLE(__shfl_up, unsigned, hipbuf::sim::detail::place_in_group(width) - step)
HIPBUF_SIM_SHUFFLE(__shfl_down, unsigned, hipbuf::sim::detail::place_in_group(width) + step)
HIPBUF_SIM_SHUFFLE(__shfl_xor, int, hipbuf::sim::detail::place_in_group(width) ^ step)
#undef HIPBUF_SIM_SHUFFLE
// NOLINTEND(bugprone-macro-parentheses)

static inline unsigned long long __ballot(int predicate, int line = __builtin_LINE()) {
  return hipbuf::sim::detail::vote(predicate != 0, 0, line);
}
static inline int __any(int predicate, int line = __builtin_LINE()) { return __ballot(predicate, line) != 0 ? 1 : 0; }
static inline int __all(int predicate, int line = __builtin_LINE()) { return 1 - __any(predicate == 0 ? 1 : 0, line); }
static inline unsigned long long __activemask(int line = __builtin_LINE()) { return __ballot(1, line); }

static inline unsigned long long __ballot_sync(unsigned long long mask, int predicate) {
  return hipbuf::sim::detail::vote(predicate != 0, mask, 0);
}
static inline int __any_sync(unsigned long long mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0 ? 1 : 0;
}
static inline int __all_sync(unsigned long long mask, int predicate) {
  return 1 - __any_sync(mask, predicate == 0 ? 1 : 0);
}
static inline void __syncwarp(unsigned long long mask = ~0ULL) { __ballot_sync(mask, 1); }
// NOLINTEND(bugprone-reserved-identifier)

#endif
