#pragma once

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <span>
#include <string>
#include <system_error>

namespace heat {

/// Writes a square of values as a PPM image: blue below zero, white at it, red above.
inline void write_image(const std::string& path, std::span<const double> values, std::size_t side) {
  double largest = 0;
  for (const double v : values) largest = std::max(largest, std::abs(v));

  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << side << ' ' << side << "\n255\n";
  for (const double v : values) {
    constexpr char full = '\xff';
    const auto pale = v == 0 ? full : static_cast<char>(std::lround(255 * (1 - std::abs(v) / largest)));
    file << (v < 0 ? pale : full) << pale << (v < 0 ? full : pale);
  }
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

}  // namespace heat
