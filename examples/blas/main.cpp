// Multiplies a section of a column-major matrix by a row-major one, with no copy of either, in order with the
// transfers on one stream.
#include <cstdio>
#include <hipbuf/hipbuf.hpp>
#include <string_view>
#include <vector>

#include "blas.hpp"

int main(int argc, char** argv) try {
  if (argc > 1) {
    const bool help = argc == 2 && std::string_view(argv[1]) == "--help";
    std::fputs("usage: blas    (it takes no arguments)\n", help ? stdout : stderr);
    return help ? 0 : 1;
  }
  using hipbuf::column_major, hipbuf::range;
  constexpr std::size_t m = 48, n = 20, k = 33, border = 2;
  constexpr std::size_t rows = m + 2 * border, columns = k + 2 * border;

  // Small whole numbers make the product exact.
  std::vector<double> a(rows * columns), b(k * n), c(m * n);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<double>(i % 17);
  for (std::size_t i = 0; i < b.size(); ++i) b[i] = static_cast<double>(i % 13) - 6;
  const auto inner = [](auto all) { return all.slice(range{border, border + m}, range{border, border + k}); };

  const hipbuf::stream s({.name = "blas", .non_blocking = true});
  const blas library(s);
  hipbuf::device_buffer<double> gpu_a(a.size(), s), gpu_b(b.size(), s), gpu_c(c.size(), s);
  hipbuf::copy_async(a, gpu_a, s);
  hipbuf::copy_async(b, gpu_b, s);
  library.multiply_async(inner(gpu_a.view(column_major, rows, columns)), gpu_b.view(k, n),
                         gpu_c.view(column_major, m, n));
  hipbuf::copy(gpu_c, c, s);

  const auto left = inner(hipbuf::view(a, column_major, rows, columns));
  const auto right = hipbuf::view(b, k, n);
  const auto product = hipbuf::view(c, column_major, m, n);
  for (std::size_t i = 0; i < m; ++i) {
    for (std::size_t j = 0; j < n; ++j) {
      double expected = 0;
      for (std::size_t l = 0; l < k; ++l) expected += left(i, l) * right(l, j);
      if (product(i, j) != expected) {
        std::fprintf(stderr, "element (%zu, %zu) is %g, not %g\n", i, j, product(i, j), expected);
        return 1;
      }
    }
  }
  std::printf("the %zu x %zu product is right\n", m, n);
} catch (const std::exception& e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
