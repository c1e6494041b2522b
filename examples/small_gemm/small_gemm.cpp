// Multiplies a batch of small matrices with a kernel that is compiled for their sizes.
// The second run with the same sizes finds the kernel in the disk cache.
#include <charconv>
#include <chrono>
#include <cstdio>
#include <hipbuf/rtc.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

constexpr const char* usage = "usage: small_gemm gemm.hip M N K";
constexpr std::size_t batch = 100;

std::size_t size_from(std::string_view word) {
  std::size_t size = 0;
  const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), size);
  if (problem != std::errc() || end != word.data() + word.size() || size < 1 || size > 48) {
    throw std::invalid_argument("a size is a number from 1 to 48, not \"" + std::string(word) + "\"\n" + usage);
  }
  return size;
}

// Small whole numbers, whose sums are exact in any order.
std::vector<double> pattern(std::size_t size, std::size_t period) {
  std::vector<double> values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = static_cast<double>(i % period) - 3;
  return values;
}

bool is_product(hipbuf::host_view<const double, 3> a, hipbuf::host_view<const double, 3> b,
                hipbuf::host_view<const double, 3> c) {
  for (std::size_t p = 0; p < batch; ++p) {
    for (std::size_t i = 0; i < c.extent(1); ++i) {
      for (std::size_t j = 0; j < c.extent(2); ++j) {
        double sum = 0;
        for (std::size_t k = 0; k < a.extent(2); ++k) sum += a(p, i, k) * b(p, k, j);
        if (c(p, i, j) != sum) return false;
      }
    }
  }
  return true;
}

int main(int argc, char** argv) try {
  if (argc == 2 && std::string(argv[1]) == "--help") {
    std::puts(usage);
    return 0;
  }
  if (argc != 5) throw std::invalid_argument(usage);
  const std::size_t m = size_from(argv[2]), n = size_from(argv[3]), k = size_from(argv[4]);
  const std::vector<double> x = pattern(batch * m * k, 7), y = pattern(batch * k * n, 11);
  hipbuf::stream s;
  const auto a = hipbuf::to_device(x), b = hipbuf::to_device(y);
  hipbuf::device_buffer<double> c(batch * m * n);

  const auto start = std::chrono::steady_clock::now();
  const auto program = hipbuf::program::from_file(argv[1], {.definitions = {{"REAL", "double"}}});
  const auto gemm =
      program.kernel("gemm<" + std::to_string(m) + ", " + std::to_string(n) + ", " + std::to_string(k) + ">");
  const std::chrono::duration<double, std::milli> waited = std::chrono::steady_clock::now() - start;

  hipbuf::launch(gemm, {.grid = batch, .block = 64}, s, a.view(batch, m, k), b.view(batch, k, n), c.view(batch, m, n));
  const std::vector<double> z = c.to_host(s);

  if (!is_product(hipbuf::view(x, batch, m, k), hipbuf::view(y, batch, k, n), hipbuf::view(z, batch, m, n))) {
    throw std::runtime_error("a product is wrong");
  }
  std::printf("%s was ready in %.1f ms, and its %zu products are right\n", gemm.name().c_str(), waited.count(), batch);
} catch (const std::exception& e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
