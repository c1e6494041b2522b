// A periodic cube of cells, split among MPI ranks. Axes are z, y, x.
#pragma once

#include <array>
#include <hipbuf/interop/mpi.hpp>

namespace heat {

using index3 = std::array<std::size_t, 3>;

/// One rank's part. With more ranks than cells along an axis, some are empty.
struct domain {
  /// Splits `n` cells a side as evenly as it can.
  domain(MPI_Comm world, std::size_t n) : comm(world) {
    int ranks = 0;
    MPI_Comm_size(comm, &ranks);
    MPI_Comm_rank(comm, &rank);
    MPI_Dims_create(ranks, 3, split.data());
    auto rest = static_cast<std::size_t>(rank);
    for (const std::size_t axis : {2U, 1U, 0U}) {
      const auto parts = static_cast<std::size_t>(split[axis]);
      origin[axis] = n * (rest % parts) / parts;
      size[axis] = n * (rest % parts + 1) / parts - origin[axis];
      rest /= parts;
    }
  }

  /// Calls `visit(i, cell)` for the i-th of this rank's cells, with its place in the whole cube.
  void for_each_cell(auto visit) const {
    std::size_t i = 0;
    for (std::size_t z = 0; z < size[0]; ++z) {
      for (std::size_t y = 0; y < size[1]; ++y) {
        for (std::size_t x = 0; x < size[2]; ++x) visit(i++, index3{origin[0] + z, origin[1] + y, origin[2] + x});
      }
    }
  }

  MPI_Comm comm;
  int rank = 0;
  std::array<int, 3> split{};  ///< The ranks along each axis.
  index3 origin{};
  index3 size{};
};

}  // namespace heat
