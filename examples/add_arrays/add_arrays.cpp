// Adds two arrays on the GPU.
#include <cstdio>
#include <hipbuf/hipbuf.hpp>
#include <numeric>
#include <string_view>
#include <vector>

__global__ void add(hipbuf::device_span<const float> a, hipbuf::device_span<const float> b,
                    hipbuf::device_span<float> sum) {
  for (std::size_t i : hipbuf::grid_stride(sum.size())) sum[i] = a[i] + b[i];
}

std::vector<float> add_on_gpu(const std::vector<float>& x, const std::vector<float>& y) {
  hipbuf::stream s;
  auto a = hipbuf::to_device(x), b = hipbuf::to_device(y);
  hipbuf::device_buffer<float> sum(x.size());
  hipbuf::launch(add, hipbuf::cover(sum.size()), s, a, b, sum);
  return sum.to_host();
}

int main(int argc, char** argv) try {
  if (argc > 1) {
    const bool help = argc == 2 && std::string_view(argv[1]) == "--help";
    std::fputs("usage: add_arrays    (it takes no arguments)\n", help ? stdout : stderr);
    return help ? 0 : 1;
  }
  std::vector<float> x(100'000), y(x.size());
  std::iota(x.begin(), x.end(), 0.0F);
  std::iota(y.begin(), y.end(), 0.5F);

  const std::vector<float> sum = add_on_gpu(x, y);

  for (std::size_t i = 0; i < x.size(); ++i) {
    if (sum[i] != x[i] + y[i]) {
      std::fprintf(stderr, "sum %zu is wrong\n", i);
      return 1;
    }
  }
  std::printf("%zu sums are right on %s\n", sum.size(), hipbuf::device::current().name().c_str());
} catch (const std::exception& e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
