// MPI ranks on one node read each other's halos from GPU memory, with no host copy and no GPU-aware MPI.
#include <mpi.h>

#include <cstdio>
#include <stdexcept>
#include <string_view>

#include "strip.hpp"

namespace {

constexpr int steps = 30;

// A rank's cells after that many steps, from the whole grid on the host.
std::vector<unsigned> expected(int after, std::size_t rank, std::size_t ranks) {
  const std::size_t width = ranks * strip::columns;
  std::vector<unsigned> mine, row(width), next(width);
  for (std::size_t y = 0; y < strip::rows; ++y) {
    for (std::size_t x = 0; x < width; ++x) row[x] = static_cast<unsigned>(x * x * x + y);
    for (int step = 0; step < after; ++step) {
      for (std::size_t x = 0; x < width; ++x) next[x] = row[(x + width - 1) % width] + row[(x + 1) % width];
      row.swap(next);
    }
    for (std::size_t x = 0; x < strip::columns; ++x) mine.push_back(row[rank * strip::columns + x]);
  }
  return mine;
}

void run() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int signed_rank = 0, signed_ranks = 0;
  MPI_Comm_rank(node, &signed_rank);
  MPI_Comm_size(node, &signed_ranks);
  const auto rank = static_cast<std::size_t>(signed_rank), ranks = static_cast<std::size_t>(signed_ranks);

  strip part(expected(0, rank, ranks));
  const hipbuf::ipc_handle mine = part.share();
  std::vector<hipbuf::ipc_handle> all(ranks);
  MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, node);
  part.connect(all[(rank + ranks - 1) % ranks], all[(rank + 1) % ranks]);

  for (int step = 0; step < steps; ++step) {
    part.step();
    MPI_Barrier(node);  // a step reads one time level and writes the other, so one barrier orders both
  }
  part.disconnect();
  MPI_Barrier(node);  // memory must outlive every mapping of it

  if (part.values() != expected(steps, rank, ranks)) throw std::runtime_error("the result is wrong");
  std::printf("rank %zu of %zu is right after %d steps\n", rank, ranks, steps);
  MPI_Comm_free(&node);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) {
    const bool help = argc == 2 && argv[1] == std::string_view("--help");
    std::fputs("usage: mpiexec -n RANKS shared_halo\n", help ? stdout : stderr);
    return help ? 0 : 1;
  }
  MPI_Init(&argc, &argv);
  try {
    hipbuf::device::for_local_rank().make_default();
    run();
  } catch (const std::exception& e) {
    std::fprintf(stderr, "shared_halo: %s\n", e.what());
    MPI_Abort(MPI_COMM_WORLD, 1);  // or the other ranks would wait for this one
  }
  MPI_Finalize();
}
