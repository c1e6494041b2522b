// The exact solution that the solver starts from and is checked against: a sine wave that decays on the unit cube.
#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "solver.hpp"

namespace heat {

class wave {
 public:
  /// The wave on `n` cells a side, after that many of the solver's steps.
  wave(std::size_t n, std::size_t steps) {
    const double kh = 2 * std::numbers::pi / static_cast<double>(n);
    const double decay = 3 * kh * kh * step_ratio * static_cast<double>(steps);
    amplitude_ = std::exp(-decay);
    // A step's decay is too slow by kh^2 / 12 of itself for the stencil, and too fast by 3 kh^2 ratio / 2 for Euler.
    tolerance_ = amplitude_ * decay * kh * kh * (1.0 / 12 + 1.5 * step_ratio) + 1e-12;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double phase = 1.5 - 0.4 * static_cast<double>(axis);  // with no symmetry for a wrong halo to hide in
      for (std::size_t i = 0; i < n; ++i) sines_[axis].push_back(std::sin(kh * static_cast<double>(i) + phase));
    }
  }

  [[nodiscard]] double operator()(index3 cell) const {
    return amplitude_ * sines_[0][cell[0]] * sines_[1][cell[1]] * sines_[2][cell[2]];
  }

  /// How far a right solver may be from it.
  [[nodiscard]] double tolerance() const { return tolerance_; }

 private:
  double amplitude_;
  double tolerance_;
  std::array<std::vector<double>, 3> sines_;
};

}  // namespace heat
