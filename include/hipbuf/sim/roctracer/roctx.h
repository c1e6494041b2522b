// The profiler's markers. No profiler listens to the simulator, so they only keep count of the open ranges.
#pragma once

#include "../hip/sim/language.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {
HIPBUF_SIM_SHARED inline thread_local int open_ranges = 0;
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail

/// Gives the level of the range that starts, from 0.
inline int roctxRangePushA(const char* /*message*/) { return hipbuf::sim::detail::open_ranges++; }

/// Gives the level of the range that ends, or -1 if none is open.
inline int roctxRangePop() { return hipbuf::sim::detail::open_ranges == 0 ? -1 : --hipbuf::sim::detail::open_ranges; }

inline void roctxMarkA(const char* /*message*/) {}
