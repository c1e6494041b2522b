// A periodic cube of cells, split among MPI ranks. MPI's default error handler ends the job if a call fails.
#pragma once

#include <mpi.h>

#include <array>
#include <stdexcept>
#include <string>

#include "solver.hpp"

namespace heat {

class domain {
 public:
  /// Splits `n` cells a side as evenly as it can.
  domain(MPI_Comm world, std::size_t n) {
    int ranks = 0;
    MPI_Comm_size(world, &ranks);
    MPI_Dims_create(ranks, 3, split_.data());
    if (n < static_cast<std::size_t>(split_[0])) {  // which is the largest
      throw std::invalid_argument(std::to_string(n) + " cells are too few to split " + std::to_string(split_[0]) +
                                  " ways");
    }
    const std::array periodic{1, 1, 1};
    MPI_Cart_create(world, 3, split_.data(), periodic.data(), 0, &comm_);
    MPI_Comm_rank(comm_, &rank_);
    std::array<int, 3> place{};
    MPI_Cart_coords(comm_, rank_, 3, place.data());
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto start = [&](int part) {
        return n * static_cast<std::size_t>(part) / static_cast<std::size_t>(split_[axis]);
      };
      origin_[axis] = start(place[axis]);
      size_[axis] = start(place[axis] + 1) - origin_[axis];
      MPI_Cart_shift(comm_, static_cast<int>(axis), 1, &neighbours_[2 * axis], &neighbours_[2 * axis + 1]);
    }
  }
  domain(const domain&) = delete;
  domain& operator=(const domain&) = delete;
  ~domain() { MPI_Comm_free(&comm_); }

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  /// The ranks along each axis.
  [[nodiscard]] std::array<int, 3> split() const { return split_; }
  /// The cells of this rank along each axis.
  [[nodiscard]] index3 size() const { return size_; }

  /// Calls `visit(i, cell)` for the i-th of this rank's cells, with its place in the whole cube.
  void for_each_cell(auto visit) const {
    std::size_t i = 0;
    for (std::size_t z = 0; z < size_[0]; ++z) {
      for (std::size_t y = 0; y < size_[1]; ++y) {
        for (std::size_t x = 0; x < size_[2]; ++x) visit(i++, index3{origin_[0] + z, origin_[1] + y, origin_[2] + x});
      }
    }
  }

  /// An `exchange`. A message is tagged with the face it leaves by, since both neighbours may be one rank.
  void swap_faces(const std::array<message, faces>& messages) const {
    std::array<MPI_Request, 2 * faces> requests{};
    for (std::size_t face = 0; face < faces; ++face) {
      const message& m = messages[face];
      const int count = static_cast<int>(m.size), tag = static_cast<int>(face), opposite = static_cast<int>(face ^ 1U);
      MPI_Irecv(m.incoming, count, MPI_DOUBLE, neighbours_[face], opposite, comm_, &requests[face]);
      MPI_Isend(m.outgoing, count, MPI_DOUBLE, neighbours_[face], tag, comm_, &requests[faces + face]);
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  std::array<int, 3> split_{};
  std::array<int, faces> neighbours_{};
  index3 origin_{};
  index3 size_{};
};

}  // namespace heat
