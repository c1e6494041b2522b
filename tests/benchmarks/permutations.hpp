// Seeded random permutations of arrays.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <random>
#include <string>
#include <vector>

/// Axis i of the row-major destination is axis `axes[i]` of the row-major source.
struct permutation {
  static constexpr std::size_t long_axis = 32;

  std::size_t element;
  std::vector<std::size_t> extents;
  std::vector<std::size_t> axes;
  /// The ghost cells at each end of each long axis.
  std::size_t source_ghosts = 0;
  std::size_t destination_ghosts = 0;

  [[nodiscard]] std::size_t size() const {
    return std::accumulate(extents.begin(), extents.end(), std::size_t{1}, std::multiplies());
  }

  /// permutation_peers.py reads it.
  [[nodiscard]] std::string name() const {
    const auto joined = [](const std::vector<std::size_t>& numbers, const char* between) {
      std::string text;
      for (const std::size_t n : numbers) text += (text.empty() ? "" : between) + std::to_string(n);
      return text;
    };
    return std::to_string(element) + "B/" + joined(extents, "x") + "/" + joined(axes, ".") + "/ghosts" +
           joined({source_ghosts, destination_ghosts}, ".");
  }

  /// Where a side's elements lie in its allocation. The strides are of the source's axes.
  struct layout {
    std::vector<std::ptrdiff_t> strides;
    std::size_t first = 0;
    std::size_t allocated = 1;
  };

  [[nodiscard]] layout layout_of(bool destination) const {
    layout l{std::vector<std::ptrdiff_t>(axes.size())};
    for (std::size_t i = axes.size(); i-- > 0;) {
      const std::size_t a = destination ? axes[i] : i;
      const std::size_t ghosts = extents[a] < long_axis ? 0 : destination ? destination_ghosts : source_ghosts;
      l.strides[a] = static_cast<std::ptrdiff_t>(l.allocated);
      l.first += ghosts * l.allocated;
      l.allocated *= extents[a] + 2 * ghosts;
    }
    return l;
  }
};

/// Ranks 2 to 7 and elements of 1 to 24 bytes in every pairing, of one to four times `least_bytes`. A third of the axes
/// have from 2 to 9 elements, and the others any number. A third of the sources have ghost cells, and half of those
/// have them in the destination too.
inline std::vector<permutation> random_permutations(unsigned seed, std::size_t count, std::size_t least_bytes) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t n) { return std::size_t{random()} % n; };
  const auto fraction = [&] { return static_cast<double>(below(1000)) / 1000; };
  std::vector<permutation> all;
  for (std::size_t n = 0; n < count; ++n) {
    const std::size_t elements[] = {1, 2, 4, 8, 16, 24};
    const std::size_t rank = 2 + n / 6 % 6;
    permutation p{elements[n % 6], std::vector<std::size_t>(rank, 1), std::vector<std::size_t>(rank)};
    std::iota(p.axes.begin(), p.axes.end(), 0);
    while (std::ranges::is_sorted(p.axes)) {
      for (std::size_t i = rank; i > 1; --i) std::swap(p.axes[i - 1], p.axes[below(i)]);
    }
    const std::size_t filler = below(rank);  // the axis that makes up the size
    std::vector<double> shares(rank);
    for (std::size_t a = 0; a < rank; ++a) {
      if (a != filler && below(3) == 0) p.extents[a] = 2 + below(8);
      if (p.extents[a] == 1) shares[a] = 0.5 + fraction();
    }
    const double wanted = static_cast<double>(least_bytes) * std::pow(4, fraction()) / static_cast<double>(p.element);
    const double room = wanted / static_cast<double>(p.size());
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (std::size_t a = 0; a < rank; ++a) {
      if (a == filler || shares[a] == 0) continue;
      p.extents[a] = std::max<std::size_t>(2, static_cast<std::size_t>(std::pow(room, shares[a] / total)));
    }
    p.extents[filler] = static_cast<std::size_t>(wanted / static_cast<double>(p.size())) + 1;
    if ((n + n / 6 + n / 36) % 3 == 0) p.source_ghosts = 1 + below(3);
    if (below(2) == 0) p.destination_ghosts = p.source_ghosts;
    all.push_back(p);
  }
  return all;
}

/// Shapes that are common in science.
inline std::vector<permutation> common_permutations() {
  return {{8, {301, 257, 403}, {0, 2, 1}},
          {4, {301, 257, 403}, {2, 1, 0}},
          {4, {1 << 24, 3}, {1, 0}},
          {4, {4096, 4096, 3}, {1, 0, 2}},
          {1, {16384, 16384}, {1, 0}},
          {1, {256, 512, 512, 3}, {0, 3, 1, 2}},
          {8, {48, 48, 48, 48, 6}, {4, 3, 2, 1, 0}},
          {8, {7, 300, 300, 9, 7}, {4, 3, 2, 1, 0}}};
}
