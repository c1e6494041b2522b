// One rank's block of the heat equation, by forward Euler steps of the 7-point stencil.
#pragma once

#include <hipbuf/hipbuf.hpp>
#include <span>
#include <vector>

#include "domain.hpp"

namespace heat {

/// The time step over the square of the cell size. The scheme is stable up to 1/6.
inline constexpr double step_ratio = 0.125;

class solver {
 public:
  /// Collective. The block is on the current device, and has the given values in row-major order.
  solver(const domain& part, std::span<const double> values);

  /// Queues a time step. The ghost cells travel while the GPU computes the cells that do not need them.
  void step();

  /// Waits for the steps so far.
  void synchronize() const { stream_.synchronize(); }

  /// The values after the steps so far.
  [[nodiscard]] std::vector<double> values() const;

  [[nodiscard]] std::string transport() const { return halo_.transport(); }

 private:
  /// The cells from `low` up to `high`. The block's own cells count from 1, after a layer of ghosts.
  struct box {
    index3 low, high;
  };

  [[nodiscard]] box own_cells() const { return {{1, 1, 1}, {size_[0] + 1, size_[1] + 1, size_[2] + 1}}; }
  [[nodiscard]] auto all_cells(auto& field) const { return field.view(size_[0] + 2, size_[1] + 2, size_[2] + 2); }
  [[nodiscard]] auto cells(auto& field, const box& b) const;
  [[nodiscard]] box core() const;
  [[nodiscard]] hipbuf::graph capture_shell();
  void update(const box& b);

  index3 size_;
  hipbuf::stream stream_;
  hipbuf::mpi::halo<3> halo_;
  hipbuf::device_buffer<double> now_;
  hipbuf::device_buffer<double> next_;
  hipbuf::graph shell_;  ///< Updates the cells around the core, from `now_` to `next_`.
  hipbuf::graph next_shell_;
};

}  // namespace heat
