// Lets the ranks of an MPI job run a benchmark in step. The first rank speaks for all.
#pragma once

#include <mpi.h>

#include "harness.hpp"

namespace harness {

struct job {
  int rank = 0;
  int ranks = 0;
};

/// The first call starts MPI.
inline job this_job() {
  static const job one = [] {
    job j;
    hipbuf::device::for_local_rank().make_default();
    const hipbuf::stream s;  // so that HIP is started first, and ends last
    MPI_Init(nullptr, nullptr);
    (void)std::atexit([] { MPI_Finalize(); });
    MPI_Comm_rank(MPI_COMM_WORLD, &j.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &j.ranks);
    if (j.rank != 0) (void)!std::freopen("/dev/null", "w", stdout);
    return j;
  }();
  return one;
}

/// A contender whose time is that of the slowest rank.
inline contender on_all_ranks(const std::string& name, int repeats, std::function<void()> step,
                              std::function<void()> wait) {
  return {name, [=] {
            MPI_Barrier(MPI_COMM_WORLD);
            double time = seconds(repeats, step, wait);
            MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
            return time;
          }};
}

}  // namespace harness
