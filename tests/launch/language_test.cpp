// The kernel language, on the simulator as on a GPU: vector types, warp functions, fences and symbols.
#include <hipbuf/rtc.hpp>

#include "support/testing.hpp"

// NVIDIA has only the forms with a mask, and older ROCm only those without.
#ifdef __HIP_PLATFORM_NVIDIA__
#define IN_WARP(function, ...) function##_sync(__activemask(), __VA_ARGS__)
#else
#define IN_WARP(function, ...) function(__VA_ARGS__)
#endif

__constant__ int language_test_weights[4];
__device__ unsigned language_test_blocks_done;

namespace language_test {

using hipbuf::check;
using hipbuf::device_span;
using testing::counting;
using ints = hipbuf::device_buffer<int>;

// ROCm 5's vector types are not trivially copyable, so they cannot be elements there.
__global__ void mix_components(int* numbers) {
  auto* const values = reinterpret_cast<int4*>(numbers);
  const int4 v = values[threadIdx.x];
  values[threadIdx.x] = make_int4(v.w + 10, v.z * 3, v.y - 1, -v.x);
}

TEST_CASE("vector types have their components, sizes and alignments") {
  STATIC_REQUIRE((alignof(float4) == 16 && alignof(double2) == 16 && alignof(uchar2) == 2 && sizeof(int3) == 12));
  auto values = hipbuf::to_device(counting(8));
  hipbuf::launch(mix_components, {1, 2}, hipbuf::stream(), values);
  CHECK(values.to_host() == std::vector{13, 6, 0, 0, 17, 18, 4, -4});
}

__global__ void shuffle(hipbuf::device_view<double, 2> out) {
  const unsigned t = threadIdx.y * blockDim.x + threadIdx.x;
  const double mine = t;
  out(t, 0) = IN_WARP(__shfl, mine, 3, 8);
  out(t, 1) = IN_WARP(__shfl_up, mine, 2, 16);
  out(t, 2) = IN_WARP(__shfl_down, mine, 5, 16);
  out(t, 3) = IN_WARP(__shfl_xor, mine, 6);
}

TEST_CASE("shuffles read the lane that they name, within groups of their width") {
  hipbuf::device_buffer<double> out(128 * 4);
  hipbuf::launch(shuffle, {1, {16, 8}}, hipbuf::stream(), out.view(128, 4));
  std::vector<double> expected;
  for (unsigned t = 0; t < 128; ++t) {
    for (const unsigned from : {t / 8 * 8 + 3, t % 16 < 2 ? t : t - 2, t % 16 >= 11 ? t : t + 5, t ^ 6U})
      expected.push_back(from);
  }
  CHECK(out.to_host() == expected);
}

__global__ void vote(hipbuf::device_view<unsigned long long, 2> out) {
  const unsigned t = threadIdx.x;
  if (t == 0) return;
  out(t, 0) = 0;
  if (t % 2 == 1) out(t, 0) = IN_WARP(__ballot, t < 6);
  __syncthreads();
  out(t, 1) = IN_WARP(__ballot, t < 6);
  out(t, 2) = IN_WARP(__any, t == 9) != 0;
  out(t, 3) = IN_WARP(__all, t != 0) != 0 && IN_WARP(__all, t != 9) == 0;
}

TEST_CASE("votes count the lanes that take part") {
  auto out = hipbuf::to_device(std::vector<unsigned long long>(80));
  hipbuf::launch(vote, {1, 20}, hipbuf::stream(), out.view(20, 4));
  std::vector<unsigned long long> expected(4);
  for (unsigned t = 1; t < 20; ++t) expected.insert(expected.end(), {t % 2 * 0b101010ULL, 0b111110, 1, 1});
  CHECK(out.to_host() == expected);
}

// Each warp and then each block adds up its share, and the last block to finish adds up the blocks'.
__global__ void weighted_sum(device_span<const int> values, device_span<int> sums) {
  __shared__ int of_block;
  if (threadIdx.x == 0) of_block = 0;
  __syncthreads();
  int sum = 0;
  for (std::size_t i : hipbuf::grid_stride(values.size())) sum += language_test_weights[i % 4] * values[i];
  __syncthreads();
  for (unsigned step = warpSize / 2; step > 0; step /= 2) sum += IN_WARP(__shfl_down, sum, step);
  if (threadIdx.x % warpSize == 0) atomicAdd(&of_block, sum);
  __syncthreads();
  if (threadIdx.x != 0) return;
  sums[1 + blockIdx.x] = of_block;
  __threadfence();
  if (atomicInc(&language_test_blocks_done, 100) != gridDim.x - 1) return;
  sums[0] = 0;
  for (unsigned b = 0; b < gridDim.x; ++b) sums[0] += atomicAdd(&sums[1 + b], 0);
}

TEST_CASE("a reduction works with shuffles, barriers, a fence and symbols") {
  const hipbuf::stream s;
  const int weights[] = {1, 0, 2, 5};
  unsigned done = 0;
  check(hipMemcpyToSymbol(HIP_SYMBOL(language_test_weights), weights, sizeof weights));
  check(
      hipMemcpyToSymbolAsync(HIP_SYMBOL(language_test_weights), &weights[1], 4, 12, hipMemcpyHostToDevice, s.native()));
  check(hipMemcpyToSymbol(HIP_SYMBOL(language_test_blocks_done), &done, sizeof done));
  ints values = hipbuf::to_device(std::vector(1000, 1)), sums(4);
  hipbuf::launch(weighted_sum, {3, 128}, s, values, sums);
  CHECK(sums.element(0, s) == 750);
  check(hipMemcpyFromSymbol(&done, HIP_SYMBOL(language_test_blocks_done), sizeof done));
  CHECK(done == 3);

  void* address = nullptr;
  check(hipGetSymbolAddress(&address, HIP_SYMBOL(language_test_weights)));
  CHECK(device_span<int>(static_cast<int*>(address), 4).to_host() == std::vector{1, 0, 2, 0});
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(language_test_weights), weights, sizeof weights, 4) != hipSuccess);
  (void)hipGetLastError();
}

TEST_CASE("run-time kernels have vector types and warp functions") {
  const testing::scoped_variable no_disk("HIPBUF_CACHE_DIR", "off");
  const std::string exchange = hipbuf::platform() == "nvidia" ? "__shfl_xor_sync(3, " : "__shfl_xor(";
  const auto swap =
      hipbuf::program::from_source(
          "__global__ void swap(int2* p, int step) { int2& v = p[threadIdx.x]; v = make_int2(v.x + step, " + exchange +
          "v.y, 1)); }")
          .kernel("swap");
  ints values = hipbuf::to_device(counting(4));
  hipbuf::launch(swap, {1, 2}, hipbuf::stream(), values.as_bytes(), 10);
  CHECK(values.to_host() == std::vector{10, 3, 12, 1});
}

#ifdef HIPBUF_SIMULATOR
__global__ void halves(device_span<int> out, unsigned long long low) {
  const int t = static_cast<int>(threadIdx.x);
  if (t >= 2) out[threadIdx.x] = __shfl_sync(0b1100, t, 3);
  if (t < 2) out[threadIdx.x] = __shfl_sync(low, t, 1);
  __syncthreads();
}

__global__ void meet_again(device_span<int> out) {
  for (unsigned i = 0; i < threadIdx.x; ++i) out[threadIdx.x] += __popcll(__activemask());
  out[threadIdx.x] += 10 * __popcll(__activemask());
}

TEST_CASE("simulated lanes meet by their masks or at the same line, and a wrong mask fails the kernel") {
  const hipbuf::stream s;
  ints out(4);
  hipbuf::launch(halves, {1, 4}, s, out, 0b0011);
  CHECK(out.to_host() == std::vector{1, 1, 3, 3});
  hipbuf::fill(out, 0);
  hipbuf::launch(meet_again, {1, 4}, s, out);
  CHECK(out.to_host() == std::vector{40, 43, 45, 46});
  hipbuf::launch(halves, {1, 4}, s, out, 0b0111);
  CHECK_REFUSED(hipbuf::hip_error, "hipErrorLaunchFailure", s.synchronize());
}

TEST_CASE("simulated vectors have AMD's arithmetic") {
  float3 v = 2 * make_float3(1, 2, 3) - make_float3(1, 1, 1);
  v /= 2;
  CHECK(std::vector{(-v).x, v.y, (v * v).z} == std::vector{-0.5F, 1.5F, 6.25F});
}
#endif

}  // namespace language_test

#undef IN_WARP
