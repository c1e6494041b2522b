// HIP itself, with no hipbuf. These pass on a GPU and on the simulator, which keeps the simulator honest.
#include <array>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "support/testing.hpp"

namespace raw_hip_test {

#define REQUIRE_HIP(call) REQUIRE((call) == hipSuccess)

/// A stream, and `n` ints each of device and of pinned memory.
struct fixture {
  static constexpr std::size_t n = 512;
  static constexpr std::size_t bytes = n * sizeof(int);

  fixture() {
    REQUIRE_HIP(hipStreamCreate(&stream));
    REQUIRE_HIP(hipMalloc(reinterpret_cast<void**>(&device), bytes));
    REQUIRE_HIP(hipHostMalloc(reinterpret_cast<void**>(&pinned), bytes, hipHostMallocDefault));
    std::iota(pinned, pinned + n, 0);
  }
  fixture(const fixture&) = delete;
  fixture& operator=(const fixture&) = delete;
  ~fixture() {
    (void)hipStreamDestroy(stream);
    (void)hipFree(device);
    (void)hipHostFree(pinned);
    (void)hipGetLastError();
  }

  void upload() const { REQUIRE_HIP(hipMemcpyAsync(device, pinned, bytes, hipMemcpyHostToDevice, stream)); }

  [[nodiscard]] std::vector<int> download() const {
    std::vector<int> values(n);
    REQUIRE_HIP(hipMemcpy(values.data(), device, bytes, hipMemcpyDeviceToHost));
    return values;
  }

  hipStream_t stream = nullptr;
  int* device = nullptr;
  int* pinned = nullptr;
};

__global__ void sum_blocks(const int* values, int* sums) {
  __shared__ int partial[128];
  partial[threadIdx.x] = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (unsigned half = blockDim.x / 2; half != 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void number_threads(int* ranks) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned rank = ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  ranks[rank] = static_cast<int>(rank) + 1;
}

__global__ void use_atomics(int* results) {
  const int id = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  atomicAdd(&results[0], 2);
  atomicSub(&results[1], 1);
  atomicMin(&results[2], -id);
  atomicMax(&results[3], id);
  atomicOr(&results[4], 1 << id % 8);
  if (atomicCAS(&results[5], 0, 1) == 0) atomicAdd(&results[6], 1);
  if (atomicExch(&results[7], 1) == 0) atomicAdd(&results[8], 1);
}

TEST_CASE_METHOD(fixture, "raw HIP: allocations are aligned to 256 bytes, and one of 0 bytes is null") {
  CHECK(reinterpret_cast<std::uintptr_t>(device) % 256 == 0);
  void* nothing = device;
  REQUIRE_HIP(hipMalloc(&nothing, 0));
  CHECK(nothing == nullptr);
  REQUIRE_HIP(hipFree(nullptr));
}

TEST_CASE_METHOD(fixture, "raw HIP: exhaustion is reported once, and the device works on") {
  void* huge = nullptr;
  CHECK(hipMalloc(&huge, std::size_t{1} << 50) == hipErrorOutOfMemory);
  CHECK(hipGetLastError() == hipErrorOutOfMemory);
  CHECK(hipGetLastError() == hipSuccess);
  upload();
  CHECK(download().back() == 511);
}

TEST_CASE_METHOD(fixture, "raw HIP: the null stream comes after ordinary streams, and they after it") {
  upload();
  REQUIRE_HIP(hipMemsetAsync(device, 0, 2 * sizeof(int), nullptr));
  REQUIRE_HIP(hipMemsetAsync(device, 0xFF, sizeof(int), stream));
  const std::vector<int> values = download();
  CHECK(std::vector(values.begin(), values.begin() + 3) == std::vector{-1, 0, 2});
}

TEST_CASE_METHOD(fixture, "raw HIP: an event orders a non-blocking stream after another") {
  hipStream_t other = nullptr;
  hipEvent_t uploaded = nullptr;
  REQUIRE_HIP(hipStreamCreateWithFlags(&other, hipStreamNonBlocking));
  REQUIRE_HIP(hipEventCreateWithFlags(&uploaded, hipEventDisableTiming));
  CHECK(hipEventQuery(uploaded) == hipSuccess);  // it has never been recorded
  upload();
  REQUIRE_HIP(hipEventRecord(uploaded, stream));
  REQUIRE_HIP(hipStreamWaitEvent(other, uploaded, 0));
  REQUIRE_HIP(hipMemcpyAsync(pinned, device + 7, sizeof(int), hipMemcpyDeviceToHost, other));
  hipError_t status = hipErrorNotReady;
  while (status == hipErrorNotReady) status = hipStreamQuery(other);
  CHECK(status == hipSuccess);
  CHECK(pinned[0] == 7);
  REQUIRE_HIP(hipEventDestroy(uploaded));
  REQUIRE_HIP(hipStreamDestroy(other));
}

TEST_CASE_METHOD(fixture, "raw HIP: a host callback runs between the work before and after it") {
  REQUIRE_HIP(hipMemsetAsync(device, 0, bytes, stream));
  REQUIRE_HIP(hipMemcpyAsync(pinned, device, bytes, hipMemcpyDeviceToHost, stream));
  const auto add_five = [](hipStream_t, auto, void* values) { static_cast<int*>(values)[9] += 5; };
  REQUIRE_HIP(hipStreamAddCallback(stream, add_five, pinned, 0));
  upload();
  CHECK(download()[9] == 5);
}

TEST_CASE_METHOD(fixture, "raw HIP: a pitched copy takes rows, and refuses one wider than its pitch") {
  upload();
  std::array<int, 6> packed{};
  REQUIRE_HIP(hipMemcpy2D(packed.data(), 8, device + 1, 40, 8, 3, hipMemcpyDeviceToHost));
  CHECK(packed == std::array{1, 2, 11, 12, 21, 22});
  CHECK(hipMemcpy2D(packed.data(), 4, device, 40, 8, 3, hipMemcpyDeviceToHost) != hipSuccess);
}

TEST_CASE_METHOD(fixture, "raw HIP: a 3-D copy steps by the pitch and the height of a slice") {
  upload();
  std::array<int, 4> packed{};
  hipMemcpy3DParms p{};
  p.srcPtr = make_hipPitchedPtr(device, 40, 40, 10);
  p.srcPos = make_hipPos(4, 2, 1);
  p.dstPtr = make_hipPitchedPtr(packed.data(), 4, 4, 2);
  p.extent = make_hipExtent(4, 2, 2);
  p.kind = static_cast<decltype(p.kind)>(hipMemcpyDeviceToHost);
  REQUIRE_HIP(hipMemcpy3D(&p));
  CHECK(packed == std::array{121, 131, 221, 231});
}

TEST_CASE_METHOD(fixture, "raw HIP: a host range cannot be pinned twice") {
  std::vector<char> range(1 << 16);
  REQUIRE_HIP(hipHostRegister(range.data(), range.size(), hipHostRegisterDefault));
  hipPointerAttribute_t attributes{};
  REQUIRE_HIP(hipPointerGetAttributes(&attributes, range.data() + 100));
  CHECK(attributes.hostPointer == range.data() + 100);
  // The same call is reported to succeed on AMD.
  if (hipbuf::platform() != "amd") {
    CHECK(hipHostRegister(range.data(), range.size(), hipHostRegisterDefault) == hipErrorHostMemoryAlreadyRegistered);
  }
  REQUIRE_HIP(hipHostUnregister(range.data()));
}

TEST_CASE_METHOD(fixture, "raw HIP: captured work runs at each launch of its graph, and not before") {
  REQUIRE_HIP(hipMemsetAsync(device, 0, bytes, stream));
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  REQUIRE_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  hipLaunchKernelGGL(use_atomics, 1, 1, 0, stream, device);
  REQUIRE_HIP(hipStreamEndCapture(stream, &graph));
  CHECK(download()[0] == 0);
  REQUIRE_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int i = 0; i != 3; ++i) REQUIRE_HIP(hipGraphLaunch(executable, stream));
  CHECK(download()[0] == 6);
  REQUIRE_HIP(hipGraphExecDestroy(executable));
  REQUIRE_HIP(hipGraphDestroy(graph));
}

TEST_CASE_METHOD(fixture, "raw HIP: every thread of a 3-D grid runs with its own indices") {
  REQUIRE_HIP(hipMemsetAsync(device, 0, bytes, stream));
  hipLaunchKernelGGL(number_threads, dim3(2, 4, 2), dim3(4, 2, 4), 0, stream, device);
  std::vector<int> expected(n);
  std::iota(expected.begin(), expected.end(), 1);
  CHECK(download() == expected);
}

TEST_CASE_METHOD(fixture, "raw HIP: threads share memory across barriers") {
  upload();
  hipLaunchKernelGGL(sum_blocks, 3, 128, 0, stream, device, device + 384);
  const std::vector<int> values = download();
  CHECK(std::vector(values.begin() + 384, values.begin() + 387) == std::vector{8128, 24512, 40896});
}

TEST_CASE_METHOD(fixture, "raw HIP: atomics combine all threads and return the old value") {
  REQUIRE_HIP(hipMemsetAsync(device, 0, bytes, stream));
  hipLaunchKernelGGL(use_atomics, 4, 25, 0, stream, device);
  const std::vector<int> values = download();
  CHECK(std::vector(values.begin(), values.begin() + 9) == std::vector{200, -100, -99, 99, 255, 1, 1, 1, 1});
}

#undef REQUIRE_HIP

}  // namespace raw_hip_test
