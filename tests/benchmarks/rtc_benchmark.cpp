// Kernels compiled at run time: a launch against hipModuleLaunchKernel, and the disk cache against the compiler.
#include <cstdlib>
#include <hipbuf/detail/rtc/cache.hpp>
#include <hipbuf/rtc.hpp>

#include "harness.hpp"
#include "rtc/scratch.hpp"

namespace {

constexpr const char* kernels = R"(
__global__ void accumulate(float* sum, const float* term, float factor, int n) {
  for (std::size_t i : hipbuf::grid_stride(n)) sum[i] += factor * term[i];
}

template <int M, int N, int K>
__global__ void gemm(const double* a, const double* b, double* c) {
  __shared__ double left[M * K], right[K * N];
  for (int i = threadIdx.x; i < M * K; i += blockDim.x) left[i] = a[blockIdx.x * M * K + i];
  for (int i = threadIdx.x; i < K * N; i += blockDim.x) right[i] = b[blockIdx.x * K * N + i];
  __syncthreads();
  for (int i = threadIdx.x; i < M * N; i += blockDim.x) {
    double sum = OFFSET;
    for (int k = 0; k < K; ++k) sum += left[i / N * K + k] * right[k * N + i % N];
    c[blockIdx.x * M * N + i] = sum;
  }
})";

hipbuf::program program_with(long offset) {
  return hipbuf::program::from_source(kernels, {.definitions = {{"OFFSET", std::to_string(offset)}}});
}

/// The host's time to queue a launch. The wait comes after the clock has stopped, or it would hide any overhead.
void launches(harness::trial& t) {
  setenv("HIPBUF_CACHE_DIR", "off", 1);
  const hipbuf::compiled_kernel kernel = program_with(0).kernel("accumulate");
  hipbuf::stream s;
  auto sum = hipbuf::to_device(std::vector{0.0F});
  const auto term = hipbuf::to_device(std::vector{1.0F});
  float* raw_sum = sum.data();
  const float* raw_term = term.data();
  float factor = 1;
  int n = 1;
  void* raw[] = {&raw_sum, &raw_term, &factor, &n};
  hipFunction_t function = kernel.native();
  hipStream_t native = s.native();
  hipbuf::argument_list list;
  list.set(0, sum).set(1, term).set(2, factor).set(3, n);

  constexpr int repeats = 200;
  float launched = 0;
  const auto timed = [&](auto action) {
    return [&, action] {
      const double each = harness::seconds(repeats, action);
      s.synchronize();
      launched += repeats;
      return each;
    };
  };
  auto median = t.race({
      {"values", timed([&] { hipbuf::launch(kernel, {1, 32}, s, sum, term, factor, n); })},
      {"list", timed([&] { hipbuf::launch(kernel, {1, 32}, s, list); })},
      {"raw",
       timed([&] { hipbuf::check(hipModuleLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, native, raw, nullptr)); })},
  });
  t.verify(sum.to_host(s).at(0) == launched);
  t.at_most("values/raw", median["values"] / median["raw"], 1.05);
  t.at_most("list/raw", median["list"] / median["raw"], 1.05);
}

/// The time from source to a loaded kernel, with nothing of the library's in memory. The compiler is already loaded
/// and warm, which favours it.
void readiness(harness::trial& t) {
  const rtc_testing::scratch folder;
  setenv("HIPBUF_CACHE_DIR", folder.path().c_str(), 1);
  const auto ready = [&](long offset, std::size_t compiles) {
    hipbuf::shutdown();
    const std::size_t before = hipbuf::detail::rtc::binaries().compiles();
    hipbuf::compiled_kernel gemm;
    const double time = harness::seconds(1, [&] {
      gemm = program_with(offset).kernel("gemm<23, 5, 13>");
      (void)gemm.native();
    });
    hipbuf::stream s;
    const auto ones = hipbuf::to_device(std::vector<double>(299, 1));
    hipbuf::device_buffer<double> c(115);
    hipbuf::launch(gemm, {1, 64}, s, ones, ones, c);
    t.verify(c.to_host(s) == std::vector(c.size(), 13 + static_cast<double>(offset)));
    t.verify(hipbuf::detail::rtc::binaries().compiles() == before + compiles);
    return time;
  };
  // Each compile is of a source that no run has seen, since compilers may have caches of their own.
  const long cached = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  long fresh = cached;
  ready(cached, 1);
  auto median = t.race({{"disk", [&] { return ready(cached, 0); }}, {"compile", [&] { return ready(++fresh, 1); }}});
  t.at_least("compile/disk", median["compile"] / median["disk"], 20);
}

}  // namespace

void harness::add_benchmarks() {
  add("rtc/launch", 301, launches);
  add("rtc/ready", 15, readiness);
}
