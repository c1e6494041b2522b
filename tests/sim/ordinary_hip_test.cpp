// What the simulator has for ordinary HIP programs, and hipbuf itself does not use. hip_syntax.hip has the syntax.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "support/testing.hpp"

namespace ordinary_hip_test {

#define REQUIRE_HIP(call) REQUIRE((call) == hipSuccess)

/// Zeroed device memory, which the host can read on the simulator.
struct fixture {
  static constexpr std::size_t n = 256;

  fixture() {
    REQUIRE_HIP(hipMalloc(&out, n * sizeof(int)));
    REQUIRE_HIP(hipMemset(out, 0, n * sizeof(int)));
  }
  fixture(const fixture&) = delete;
  fixture& operator=(const fixture&) = delete;
  ~fixture() {
    (void)hipFree(out);
    (void)hipGetLastError();
  }

  [[nodiscard]] std::vector<int> first(std::size_t count) const {
    REQUIRE_HIP(hipDeviceSynchronize());
    return {out, out + count};
  }

  int* out = nullptr;
};

__global__ void count_threads(int* out) { unsafeAtomicAdd(out + hipBlockIdx_y, static_cast<int>(hipBlockDim_x)); }

template <int Base, class T>
__global__ void store_size(int* out, T /*value*/) {
  *out = Base + static_cast<int>(sizeof(T));
}

TEST_CASE_METHOD(fixture,
                 "hipLaunchKernelGGL takes what a call of the kernel would, and hipStreamDefault as a stream") {
  // NOLINTNEXTLINE(modernize-use-nullptr): programs do this
  hipLaunchKernelGGL(count_threads, dim3(1, 2), 3, 0, hipStreamDefault, out);
  hipLaunchKernelGGL(HIP_KERNEL_NAME(store_size<10, short>), 1, 1, 0, nullptr, out + 2, 'a');
  hipLaunchKernelGGL(store_size<20>, 1, 1, 0, nullptr, out + 3, 1.0);
  CHECK(first(4) == std::vector{9, 9, 12, 28});
}

TEST_CASE("min and max convert as arithmetic does, skip a NaN, and give way to the standard library's") {
  CHECK(min(3, 2.5) == 2.5);
  CHECK(max(3U, std::size_t{4}) == 4);
  CHECK(min(NAN, 1.0F) == 1.0F);
  CHECK(max(1.0F, NAN) == 1.0F);
  using std::min;
  STATIC_REQUIRE(std::is_same_v<decltype(min(1, 2)), const int&>);
}

TEST_CASE("HIP's functions on numbers and bits") {
  STATIC_REQUIRE(std::is_same_v<decltype(rsqrt(4.0F)), float>);
  CHECK(rsqrt(4.0) == 0.5);
  CHECK(rsqrt(16) == 0.25);
  CHECK(rsqrtf(64.0F) == 0.125F);
  const volatile float one = 1;  // so that the functions must exist
  CHECK(__expf(one) == std::exp(one));
  CHECK(__logf(2 * one) == std::log(2 * one));
  CHECK(__sinf(one) == std::sin(one));
  CHECK(__cosf(one) == std::cos(one));
  CHECK(__powf(2, 3 * one) == 8);
  CHECK(__fdividef(1, 4) == 0.25F);
  CHECK(std::array{__saturatef(-1), __saturatef(0.5F), __saturatef(2), __saturatef(NAN)} ==
        std::array{0.F, .5F, 1.F, 0.F});
  CHECK(__float_as_int(1) == 0x3f80'0000);
  CHECK(__uint_as_float(0xc000'0000U) == -2);
  CHECK(__longlong_as_double(__double_as_longlong(1) + (1LL << 52)) == 2);
  CHECK(__bitextract_u32(0xABCD, 8, 4) == 0xB);
  const float2 pair{1, 2};
  CHECK(__ldg(&pair).y == 2);
}

TEST_CASE_METHOD(fixture, "hipInit takes no flags") {
  CHECK(hipInit(0) == hipSuccess);
  CHECK(hipInit(1) == hipErrorInvalidValue);
}

TEST_CASE_METHOD(fixture, "hipMallocPitch pads rows, and hipMemset2D leaves the padding") {
  char* rows = nullptr;
  std::size_t pitch = 0;
  REQUIRE_HIP(hipMallocPitch(&rows, &pitch, 300, 3));
  CHECK(pitch == 512);
  REQUIRE_HIP(hipMemset(rows, 0, 3 * pitch));
  REQUIRE_HIP(hipMemset2D(rows, pitch, 1, 300, 3));
  CHECK(hipMemset2D(rows, pitch, 1, 300, 4) == hipErrorInvalidValue);
  REQUIRE_HIP(hipDeviceSynchronize());
  CHECK(std::count(rows, rows + 3 * pitch, 1) == 900);
  REQUIRE_HIP(hipFree(rows));
  CHECK(hipMallocPitch(&rows, &pitch, 256, SIZE_MAX / 256 + 2) == hipErrorOutOfMemory);
  CHECK(hipMallocPitch(&rows, &pitch, SIZE_MAX, 1) == hipErrorInvalidValue);
}

TEST_CASE_METHOD(fixture, "occupancy counts whole warps and shared memory") {
  const auto blocks = [](int threads, std::size_t shared_bytes) {
    int found = -1;
    REQUIRE_HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&found, count_threads, threads, shared_bytes));
    return found;
  };
  CHECK(blocks(256, 0) == 8);
  CHECK(blocks(65, 0) == 16);
  CHECK(blocks(64, 20'000) == 3);
  CHECK(blocks(2048, 0) == 0);
  int grid = 0, block = 0;
  CHECK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&grid, count_threads, 0, 0) == hipErrorInvalidValue);
  REQUIRE_HIP(hipOccupancyMaxPotentialBlockSize(&grid, &block, count_threads));
  CHECK(std::array{grid, block} == std::array{8, 1024});
  REQUIRE_HIP(hipOccupancyMaxPotentialBlockSize(&grid, &block, count_threads, 0, 128));
  CHECK(std::array{grid, block} == std::array{64, 128});
}

/// Only the odd tiles meet, so a tile that waited for the block or the warp would fail.
__global__ void use_groups(int* out) {
  namespace cg = cooperative_groups;
  __shared__ int ranks[128];
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
  const unsigned rank = block.thread_rank();
  ranks[rank] = static_cast<int>(rank);
  block.sync();
  int sum = ranks[block.size() - 1 - rank];
  cg::sync(block);
  if (tile.meta_group_rank() % 2 == 0) return;
  for (unsigned step = tile.size() / 2; step != 0; step /= 2) sum += tile.shfl_down(sum, step);
  ranks[rank] = tile.shfl(sum, 0);
  cg::tiled_partition(block, 16).sync();
  const auto votes = static_cast<int>(tile.ballot(tile.thread_rank() < 3 ? 1 : 0));
  if (tile.thread_rank() == 0) out[tile.meta_group_rank()] = ranks[rank + 15] * 10 + votes;
}

TEST_CASE_METHOD(fixture, "a block and its tiles are cooperative groups, in a grid that fits the device") {
  void* arguments[] = {&out};
  REQUIRE_HIP(hipLaunchCooperativeKernel(use_groups, 1, dim3(32, 4), arguments, 0, nullptr));
  CHECK(first(8) == std::vector{0, 16567, 0, 11447, 0, 6327, 0, 1207});
  CHECK(hipLaunchCooperativeKernel(use_groups, 65, 128, arguments, 0, nullptr) == hipErrorCooperativeLaunchTooLarge);
}

TEST_CASE_METHOD(fixture, "an extern \"C\" kernel needs no name expression, and takes its arguments from a buffer") {
  const char* const source = R"(
    extern "C" __device__ int helper(int n) { return max(n, 0); }
    // extern "C" __global__ void absent();
    extern "C" __global__ void add(char a, int* out, short b) { *out = helper(a + b); })";
  hiprtcProgram program = nullptr;
  REQUIRE(hiprtcCreateProgram(&program, source, "add.hip", 0, nullptr, nullptr) == HIPRTC_SUCCESS);
  REQUIRE(hiprtcCompileProgram(program, 0, nullptr) == HIPRTC_SUCCESS);
  std::size_t size = 0;
  REQUIRE(hiprtcGetCodeSize(program, &size) == HIPRTC_SUCCESS);
  std::string code(size, 0);
  REQUIRE(hiprtcGetCode(program, code.data()) == HIPRTC_SUCCESS);
  REQUIRE(hiprtcDestroyProgram(&program) == HIPRTC_SUCCESS);

  hipModule_t loaded = nullptr;
  hipFunction_t add = nullptr;
  REQUIRE_HIP(hipModuleLoadData(&loaded, code.data()));
  CHECK(hipModuleGetFunction(&add, loaded, "helper") == hipErrorNotFound);
  REQUIRE_HIP(hipModuleGetFunction(&add, loaded, "add"));
  int blocks = 0;
  REQUIRE_HIP(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 512, 0));
  CHECK(blocks == 4);

  struct {
    char a;
    int* out;
    short b;
  } buffer{2, out, 40};
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &buffer, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  size = 17;
  CHECK(hipModuleLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra) == hipErrorInvalidValue);
  size = 18;
  REQUIRE_HIP(hipModuleLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  buffer.b = 0;
  CHECK(first(1) == std::vector{42});
  REQUIRE_HIP(hipModuleUnload(loaded));
}

#undef REQUIRE_HIP

}  // namespace ordinary_hip_test
