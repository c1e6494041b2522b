// Solves the heat equation on a periodic cube, on any number of MPI ranks with a GPU each. options.hpp has the usage.
#include <mpi.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "domain.hpp"
#include "image.hpp"
#include "options.hpp"
#include "solver.hpp"
#include "wave.hpp"

namespace heat {
namespace {

// What a run comes to, over all ranks.
struct outcome {
  double error = 0;            // the root mean square distance from the exact solution
  std::uint64_t checksum = 0;  // of every bit of every cell, whichever rank has it
  std::vector<double> slice;   // the plane z = 0
};

void require(bool holds, const char* complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

std::vector<double> advance(const domain& part, const options& o, bool show_progress) {
  std::vector<double> values(part.size[0] * part.size[1] * part.size[2]);
  const wave initial(o.cells, 0);
  part.for_each_cell([&](std::size_t i, index3 cell) { values[i] = initial(cell); });
  solver block(part, values);
  if (show_progress) std::printf("transport: %s\n", block.transport().c_str());

  MPI_Barrier(part.comm);
  const double start = MPI_Wtime();
  for (std::size_t step = 1; step <= o.steps; ++step) {
    block.step();
    if (show_progress && step * 10 / o.steps != (step - 1) * 10 / o.steps) {
      std::printf("step %zu of %zu\n", step, o.steps);
      std::fflush(stdout);
    }
  }
  block.synchronize();
  const double ms = (MPI_Wtime() - start) * 1e3;
  if (show_progress) std::printf("elapsed %.3f ms, %.3f ms a step\n", ms, ms / static_cast<double>(o.steps));
  return block.values();
}

outcome solve(MPI_Comm world, const options& o, bool talk) {
  const domain part(world, o.cells);
  talk = talk && part.rank == 0;
  if (talk) {
    const auto [z, y, x] = part.split;
    std::printf("%zu^3 cells on %d x %d x %d ranks; rank 0 has %s\n", o.cells, z, y, x,
                hipbuf::device::current().name().c_str());
  }
  const std::vector<double> values = advance(part, o, talk);

  const std::size_t n = o.cells;
  const wave exact(n, o.steps);
  outcome result{.slice = std::vector<double>(n * n)};
  double squares = 0;
  part.for_each_cell([&](std::size_t i, index3 cell) {
    squares += std::pow(values[i] - exact(cell), 2);
    result.checksum += std::bit_cast<std::uint64_t>(values[i]) * (2 * ((cell[0] * n + cell[1]) * n + cell[2]) + 1);
    if (cell[0] == 0) result.slice[cell[1] * n + cell[2]] = values[i];
  });
  MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, part.comm);
  MPI_Allreduce(MPI_IN_PLACE, &result.checksum, 1, MPI_UINT64_T, MPI_SUM, part.comm);
  MPI_Allreduce(MPI_IN_PLACE, result.slice.data(), static_cast<int>(n * n), MPI_DOUBLE, MPI_SUM, part.comm);
  result.error = std::sqrt(squares / static_cast<double>(n * n * n));

  if (talk) {
    std::printf("error %.3e, checksum %016llx\n", result.error, static_cast<unsigned long long>(result.checksum));
  }
  require(result.error <= exact.tolerance(), "the field is too far from the exact solution");
  return result;
}

void verify(const options& o, const outcome& result, bool is_root) {
  // The order shows only on a grid that resolves the wave, and at a time when the error is well above rounding.
  options coarse = o;
  coarse.cells = std::max<std::size_t>(o.cells, 8);
  coarse.steps = default_steps(coarse.cells);
  options fine = coarse;  // up to the same time
  fine.cells *= 2;
  fine.steps *= 4;
  const bool known = coarse.cells == o.cells && coarse.steps == o.steps;
  const double coarse_error = known ? result.error : solve(MPI_COMM_WORLD, coarse, false).error;
  const double order = std::log2(coarse_error / solve(MPI_COMM_WORLD, fine, false).error);
  if (!is_root) return;
  std::printf("the error falls with order %.2f from %zu to %zu cells\n", order, coarse.cells, fine.cells);
  require(std::abs(order - 2) < 0.2, "the solver is not of second order");

  const outcome alone = solve(MPI_COMM_SELF, o, false);
  require(alone.checksum == result.checksum && alone.slice == result.slice, "one rank alone gives another field");
  std::printf("one rank alone gives the same field\n");
}

// Every rank has the same arguments, so one speaks for all. This needs no GPU.
int print_once(const std::string& text, int status) {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) std::fprintf(status == 0 ? stdout : stderr, "%s\n", text.c_str());
  MPI_Finalize();
  return status;
}

}  // namespace
}  // namespace heat

int main(int argc, char** argv) {
  heat::options options;
  try {
    options = heat::parse_options({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& e) {
    return heat::print_once(std::string("heat: ") + e.what(), 1);
  }
  if (options.help) return heat::print_once(heat::usage, 0);

  bool started = false;
  try {
    hipbuf::device::for_local_rank().make_default();  // before MPI_Init, where a GPU-aware MPI looks for the device
    started = MPI_Init(&argc, &argv) == MPI_SUCCESS;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    const heat::outcome result = heat::solve(MPI_COMM_WORLD, options, true);
    if (rank == 0) heat::write_image(options.image, result.slice, options.cells);
    if (options.verify) heat::verify(options, result, rank == 0);
    MPI_Finalize();
  } catch (const std::exception& e) {
    std::fprintf(stderr, "heat: %s\n", e.what());
    if (started) MPI_Abort(MPI_COMM_WORLD, 1);  // or the other ranks would wait for this one
    return 1;
  }
}
