// Diffusion in a periodic box, one direction at a time. Each sweep takes two work fields from a pool, shapes them so
// that its direction is the fastest, and drops them. Only the first step gets memory from HIP.
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <hipbuf/hipbuf.hpp>
#include <numbers>
#include <stdexcept>
#include <string>
#include <vector>

// Each row is a periodic line of cells.
__global__ void diffuse(hipbuf::device_view<const double, 2> before, hipbuf::device_view<double, 2> after,
                        double rate) {
  const std::size_t n = before.extent(1);
  for (std::size_t cell : hipbuf::grid_stride(before.size())) {
    const std::size_t line = cell / n, i = cell % n;
    const double neighbours = before(line, i == 0 ? n - 1 : i - 1) + before(line, i == n - 1 ? 0 : i + 1);
    after(line, i) = before(line, i) + rate * (neighbours - 2 * before(line, i));
  }
}

namespace {

constexpr const char* usage = "usage: pooled_solver [N]    for a box of N by 2N by 4N cells";
#ifdef HIPBUF_SIMULATOR
constexpr std::size_t default_size = 6;
#else
constexpr std::size_t default_size = 128;  // 128 MiB a field
#endif
constexpr int steps = 20;
constexpr double rate = 0.25;

// Advances the field along its last axis, whatever its strides are.
void sweep(hipbuf::device_view<double, 3> field, const hipbuf::stream& s, hipbuf::memory_pool& pool) {
  const std::size_t a = field.extent(0), b = field.extent(1), n = field.extent(2);
  hipbuf::device_buffer<double> before(field.size(), s, pool), after(field.size(), s, pool);
  hipbuf::copy_async(field, before.view(a, b, n), s);
  hipbuf::launch(diffuse, hipbuf::cover_capped(field.size()), s, before.view(a * b, n), after.view(a * b, n), rate);
  hipbuf::copy_async(after.view(a, b, n), field, s);
}  // The work is only queued, yet the next sweep may have the same blocks: it is behind this one on the stream.

void step(hipbuf::device_view<double, 3> field, const hipbuf::stream& s, hipbuf::memory_pool& pool) {
  sweep(field, s, pool);
  sweep(field.permute(0, 2, 1), s, pool);
  sweep(field.permute(1, 2, 0), s, pool);
}

double angle(std::size_t i, std::size_t n) {
  return 2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(n);
}

// A wave with one period along each axis. A sweep keeps its shape, and scales it by `decay`.
std::vector<double> wave(std::size_t nz, std::size_t ny, std::size_t nx) {
  std::vector<double> values(nz * ny * nx);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = std::sin(angle(i / nx / ny, nz) + angle(i / nx % ny, ny) + angle(i % nx, nx));
  }
  return values;
}

double decay(std::size_t n) { return 1 + rate * (2 * std::cos(angle(1, n)) - 2); }

std::size_t parse_size(const std::string& text) {
  std::size_t n = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), n);
  if (status != std::errc{} || end != text.data() + text.size() || n == 0 || n > 4096) {
    throw std::invalid_argument("'" + text + "' is not a size from 1 to 4096\n" + usage);
  }
  return n;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string(argv[1]) == "--help") {
    std::puts(usage);
    return 0;
  }
  if (argc > 2) throw std::invalid_argument(std::string("too many arguments\n") + usage);
  const std::size_t nz = argc > 1 ? parse_size(argv[1]) : default_size, ny = 2 * nz, nx = 4 * nz;
  const hipbuf::stream s;
  hipbuf::memory_pool pool;
  hipbuf::device_buffer<double> field(nz * ny * nx);
  const std::vector<double> initial = wave(nz, ny, nx);
  field.copy_from(initial, s);

  step(field.view(nz, ny, nx), s, pool);
  s.synchronize();
  const hipbuf::pool_stats warm = pool.stats();

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < steps; ++i) step(field.view(nz, ny, nx), s, pool);
  s.synchronize();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  if (pool.stats().misses != warm.misses) throw std::runtime_error("the pool grew after the first step");
  const double scale = std::pow(decay(nz) * decay(ny) * decay(nx), 1 + steps);
  const std::vector<double> result = field.to_host(s);
  for (std::size_t i = 0; i < result.size(); ++i) {
    const bool right = std::abs(result[i] - scale * initial[i]) < 1e-12;
    if (!right) throw std::runtime_error("cell " + std::to_string(i) + " is wrong");
  }
  std::printf("%zu cells are right; elapsed %.3f ms for %d steps, with %.1f MiB in the pool throughout\n",
              result.size(), elapsed.count() * 1e3, steps, static_cast<double>(warm.reserved) / (1 << 20));
} catch (const std::exception& e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
