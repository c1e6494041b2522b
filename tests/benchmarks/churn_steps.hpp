// Churn: some live blocks of sizes log-uniform from 256 B up. A step frees a random one and allocates another.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

inline constexpr std::size_t mebibyte = 1 << 20;

struct step {
  std::uint32_t slot;
  std::uint32_t bytes;
};

/// Steps are drawn ahead, so that the time is the allocator's alone. The first `live` fill every slot.
inline std::vector<step> draw_steps(std::size_t n, std::size_t live, std::size_t largest, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> exponent(8, std::log2(largest));
  std::vector<step> steps(n);
  for (std::size_t i = 0; i < n; ++i) {
    steps[i] = {static_cast<std::uint32_t>(i < live ? i : random() % std::max<std::size_t>(live, 1)),
                static_cast<std::uint32_t>(std::exp2(exponent(random)))};
  }
  return steps;
}
