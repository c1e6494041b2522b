// A 25-point stencil of floats that indexes through views, beside the same through raw pointers.
#include "harness.hpp"

namespace {

using harness::trial;
using floats = hipbuf::device_buffer<float>;

constexpr int reach = 4;

__device__ constexpr float weight(int distance) { return 1.0F / static_cast<float>(1 << distance); }

template <hipbuf::order... Fastest>
__global__ void through_views(hipbuf::device_view<const float, 3, Fastest...> u,
                              hipbuf::device_view<float, 3, Fastest...> out, int n) {
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) + reach;
  const int y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y) + reach;
  const int z = static_cast<int>(blockIdx.z) + reach;
  if (x >= n - reach || y >= n - reach) return;
  float sum = u(z, y, x);
  for (int d = 1; d <= reach; ++d) {
    sum += weight(d) *
           (u(z, y, x - d) + u(z, y, x + d) + u(z, y - d, x) + u(z, y + d, x) + u(z - d, y, x) + u(z + d, y, x));
  }
  out(z, y, x) = sum;
}

__global__ void through_pointers(const float* __restrict__ u, float* __restrict__ out, int n) {
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) + reach;
  const int y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y) + reach;
  const int z = static_cast<int>(blockIdx.z) + reach;
  if (x >= n - reach || y >= n - reach) return;
  const int i = (z * n + y) * n + x;
  float sum = u[i];
  for (int d = 1; d <= reach; ++d) {
    sum += weight(d) * (u[i - d] + u[i + d] + u[i - d * n] + u[i + d * n] + u[i - d * n * n] + u[i + d * n * n]);
  }
  out[i] = sum;
}

void race(trial& t, int n) {
  const hipbuf::stream s;
  std::vector<float> values(static_cast<std::size_t>(n) * static_cast<std::size_t>(n * n));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 251);  // every sum is exact
  const floats u = hipbuf::to_device(values);
  floats fast(u.size()), ordinary(u.size()), raw(u.size());
  for (floats* out : {&fast, &ordinary, &raw}) hipbuf::fill(*out, 0);
  const auto inner = static_cast<unsigned>(n - 2 * reach);
  const hipbuf::launch_config grid{dim3((inner + 63) / 64, (inner + 3) / 4, inner), dim3(64, 4)};
  const auto on_views = [&](const char* name, auto kernel, floats& out) {
    return harness::on_stream(name, 10, s,
                              [&, kernel] { hipbuf::launch(kernel, grid, s, u.view(n, n, n), out.view(n, n, n), n); });
  };
  auto time = t.race({on_views("row_major", through_views<hipbuf::row_major>, fast),
                      on_views("ordinary", through_views<>, ordinary),
                      harness::on_stream("raw", 10, s, [&] { hipbuf::launch(through_pointers, grid, s, u, raw, n); })});
  t.at_most("time/raw", time["row_major"] / time["raw"], 1.05);
  const std::vector<float> expected = raw.to_host();
  t.verify(fast.to_host() == expected && ordinary.to_host() == expected);
}

}  // namespace

void harness::add_benchmarks() {
  for (const int n : hipbuf::platform() == "simulator" ? std::vector{12} : std::vector{264, 520}) {
    add("stencil/" + std::to_string(n), 15, [n](trial& t) { race(t, n); });
  }
}
