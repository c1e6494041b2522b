// The simulator catches the mistakes that a GPU might let pass.
#include <array>
#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "support/testing.hpp"

namespace simulator_test {

namespace sim = hipbuf::sim;

#define REQUIRE_HIP(call) REQUIRE((call) == hipSuccess)

/// Two non-blocking streams, an event, and zeroed device memory, which the host can peek at on the simulator.
struct fixture {
  static constexpr std::size_t bytes = 1024;

  fixture() {
    REQUIRE_HIP(hipStreamCreateWithFlags(&a, hipStreamNonBlocking));
    REQUIRE_HIP(hipStreamCreateWithFlags(&b, hipStreamNonBlocking));
    REQUIRE_HIP(hipEventCreate(&event));
    REQUIRE_HIP(hipMalloc(&memory, bytes));
    REQUIRE_HIP(hipMemset(memory, 0, bytes));
    REQUIRE_HIP(hipDeviceSynchronize());
  }
  fixture(const fixture&) = delete;
  fixture& operator=(const fixture&) = delete;
  ~fixture() {
    sim::stop_failing();
    (void)hipSetDevice(0);
    (void)hipFree(memory);
    (void)hipEventDestroy(event);
    (void)hipStreamDestroy(a);
    (void)hipStreamDestroy(b);
    (void)hipGetLastError();
  }

  void set(std::size_t index, hipStream_t on) const { REQUIRE_HIP(hipMemsetAsync(memory + index, 1, 1, on)); }

  hipStream_t a = nullptr;
  hipStream_t b = nullptr;
  hipEvent_t event = nullptr;
  char* memory = nullptr;
};

__global__ void note_kernel(char* flag) { *flag = sim::in_kernel() ? 1 : 2; }

__global__ void fail_between_barriers(unsigned who) {
  __syncthreads();
  if (threadIdx.x == who) throw std::runtime_error("a failure that the test expects");
  __syncthreads();
}

__global__ void rotate_after_first(char* values) {
  HIP_DYNAMIC_SHARED(char, shared)
  if (threadIdx.x == 0) return;
  shared[threadIdx.x] = static_cast<char>(threadIdx.x);
  __syncthreads();
  values[threadIdx.x] = shared[threadIdx.x % 3 + 1];
}

TEST_CASE_METHOD(fixture, "simulator: a wait runs only the work that it depends on") {
  set(0, a);
  REQUIRE_HIP(hipEventRecord(event, a));
  set(1, a);
  set(2, b);
  REQUIRE_HIP(hipStreamSynchronize(nullptr));
  CHECK(std::string(memory, 3) == std::string("\0\0\0", 3));
  REQUIRE_HIP(hipStreamWaitEvent(b, event));
  REQUIRE_HIP(hipStreamSynchronize(b));
  CHECK(std::string(memory, 3) == std::string("\1\0\1", 3));
}

TEST_CASE_METHOD(fixture, "simulator: the first poll says not ready, and later ones progress unless held") {
  set(0, a);
  CHECK(hipStreamQuery(a) == hipErrorNotReady);
  CHECK(hipGetLastError() == hipErrorNotReady);
  {
    const sim::hold held(a);
    for (int i = 0; i != 5; ++i) CHECK(hipStreamQuery(a) == hipErrorNotReady);
    CHECK(memory[0] == 0);
  }
  CHECK(hipStreamQuery(a) == hipSuccess);
  CHECK(memory[0] == 1);
}

TEST_CASE_METHOD(fixture, "simulator: a blocked callback blocks neither a poll nor another thread") {
  std::atomic<int> stage{0};
  const auto gate = [](hipStream_t, hipError_t, void* data) {
    auto& shared = *static_cast<std::atomic<int>*>(data);
    shared = 1;
    while (shared != 2) std::this_thread::yield();
  };
  REQUIRE_HIP(hipStreamAddCallback(a, gate, &stage, 0));
  set(0, a);
  while (stage != 1) REQUIRE(hipStreamQuery(a) == hipErrorNotReady);
  std::thread waiter([&] { (void)hipStreamSynchronize(a); });
  set(1, b);
  CHECK(hipStreamSynchronize(b) == hipSuccess);
  stage = 2;
  waiter.join();
  CHECK(memory[0] == 1);
}

TEST_CASE_METHOD(fixture, "simulator: a callback cannot call HIP") {
  hipError_t status = hipSuccess;
  const auto call = [](hipStream_t, hipError_t, void* result) { *static_cast<hipError_t*>(result) = hipFree(nullptr); };
  REQUIRE_HIP(hipStreamAddCallback(a, call, &status, 0));
  REQUIRE_HIP(hipStreamSynchronize(a));
  CHECK(status == hipErrorNotSupported);
}

TEST_CASE_METHOD(fixture, "simulator: a stream that is never waited for holds a bounded queue") {
  set(0, a);
  for (int i = 0; i != 4000; ++i) (void)hipMemsetAsync(memory + 1, 1, 1, a);
  CHECK(memory[0] == 0);
  for (int i = 0; i != 100; ++i) (void)hipMemsetAsync(memory + 1, 1, 1, a);
  CHECK(memory[0] == 1);
}

TEST_CASE_METHOD(fixture, "simulator: an asynchronous copy reads pageable memory as late as it can") {
  char source = 1;
  const std::size_t waits = sim::host_waits();
  REQUIRE_HIP(hipMemcpyAsync(memory, &source, 1, hipMemcpyHostToDevice, a));
  CHECK(sim::host_waits() == waits + 1);
  source = 2;
  REQUIRE_HIP(hipStreamSynchronize(a));
  CHECK(memory[0] == 2);
}

TEST_CASE_METHOD(fixture, "simulator: a blocking upload returns once it is staged") {
  char source = 1;
  REQUIRE_HIP(hipMemcpy(memory, &source, 1, hipMemcpyHostToDevice));
  source = 2;
  CHECK(memory[0] == 0);
  REQUIRE_HIP(hipStreamSynchronize(nullptr));
  CHECK(memory[0] == 1);
}

TEST_CASE("simulator: fresh memory is garbage, and aligned no better than promised") {
  std::uint64_t* fresh = nullptr;
  REQUIRE_HIP(hipMalloc(&fresh, 64));
  CHECK(fresh[7] != 0);
  CHECK(reinterpret_cast<std::uintptr_t>(fresh) % 512 == 256);
  REQUIRE_HIP(hipFree(fresh));
}

TEST_CASE_METHOD(fixture, "simulator: bad copies are refused with the rule that they break") {
  std::array<char, 16> host{};
  const auto reason = [](hipError_t status) { return std::string(hipGetErrorString(status)); };
  CHECK(reason(hipMemcpy(memory + bytes - 1, host.data(), 2, hipMemcpyDefault)) ==
        "the range runs past the end of its allocation");
  CHECK(reason(hipMemcpy(memory, host.data(), 2, hipMemcpyDeviceToHost)) ==
        "the direction of the copy does not match its pointers");
  CHECK(reason(hipMemcpy(memory, memory + 1, 2, hipMemcpyDefault)) == "the source and the destination overlap");
  CHECK(hipMemcpy2D(memory, 0x7fff'ffff, host.data(), 1, 1, 1, hipMemcpyDefault) == hipErrorInvalidPitchValue);
  CHECK(hipMemsetD32Async(memory + 2, 0, 1, a) == hipErrorInvalidValue);
  CHECK(hipMemset(host.data(), 0, 1) == hipErrorInvalidValue);
  CHECK(hipFree(memory + 1) == hipErrorInvalidValue);
  CHECK(hipHostFree(memory) == hipErrorInvalidValue);
}

TEST_CASE_METHOD(fixture, "simulator: interleaved rows overlap only if they share a byte") {
  CHECK(hipMemcpy2D(memory, 8, memory + 4, 8, 4, 10, hipMemcpyDefault) == hipSuccess);
  CHECK(hipMemcpy2D(memory, 8, memory + 4, 9, 4, 10, hipMemcpyDefault) == hipErrorInvalidValue);
}

TEST_CASE_METHOD(fixture, "simulator: host copies with a pitch that is no multiple of 4 are counted") {
  std::array<char, 16> host{};
  const std::size_t before = sim::row_by_row_copies();
  REQUIRE_HIP(hipMemcpy2D(host.data(), 4, memory, 8, 3, 2, hipMemcpyDefault));
  REQUIRE_HIP(hipMemcpy2D(memory + 100, 3, memory, 7, 3, 2, hipMemcpyDefault));
  CHECK(sim::row_by_row_copies() == before);
  REQUIRE_HIP(hipMemcpy2D(host.data(), 3, memory, 8, 3, 2, hipMemcpyDefault));
  CHECK(sim::row_by_row_copies() == before + 1);
}

TEST_CASE_METHOD(fixture, "simulator: a stale handle is an error until it recurs") {
  REQUIRE_HIP(hipEventRecord(event, a));
  REQUIRE_HIP(hipStreamDestroy(a));
  CHECK(hipStreamQuery(a) == hipErrorInvalidHandle);
  hipStream_t again = nullptr;
  REQUIRE_HIP(hipStreamCreate(&again));
  CHECK(again == a);
  CHECK(hipEventQuery(event) == hipErrorInvalidHandle);
}

TEST_CASE_METHOD(fixture, "simulator: work on the wrong device is refused") {
  REQUIRE_HIP(hipSetDevice(1));
  hipLaunchKernelGGL(note_kernel, 1, 1, 0, a, memory);
  CHECK(hipGetLastError() == hipErrorInvalidHandle);
  CHECK(hipEventRecord(event, nullptr) == hipErrorInvalidHandle);
  CHECK(hipMemsetAsync(memory, 0, 1, nullptr) == hipErrorInvalidValue);
}

TEST_CASE_METHOD(fixture, "simulator: a free waits for the allocating device alone") {
  char* pinned = nullptr;
  REQUIRE_HIP(hipSetDevice(1));
  REQUIRE_HIP(hipHostMalloc(&pinned, 1));
  REQUIRE_HIP(hipMemcpyAsync(memory, pinned, 1, hipMemcpyDefault, a));
  REQUIRE_HIP(hipHostFree(pinned));
  CHECK(hipStreamSynchronize(a) == hipErrorLaunchFailure);
}

TEST_CASE_METHOD(fixture, "simulator: peers are islands of four") {
  CHECK(hipDeviceEnablePeerAccess(4, 0) == hipErrorInvalidDevice);
  CHECK(hipDeviceEnablePeerAccess(3, 0) == hipSuccess);
  CHECK(hipDeviceEnablePeerAccess(3, 0) == hipErrorPeerAccessAlreadyEnabled);
  CHECK(hipDeviceDisablePeerAccess(3) == hipSuccess);
  CHECK(hipDeviceDisablePeerAccess(3) == hipErrorPeerAccessNotEnabled);
}

TEST_CASE_METHOD(fixture, "simulator: launches past AMD's limits are refused") {
  const auto status = [&](dim3 grid, dim3 block, std::size_t shared_bytes) {
    hipLaunchKernelGGL(note_kernel, grid, block, shared_bytes, a, memory);
    return hipGetLastError();
  };
  CHECK(status(0, 1, 0) == hipErrorInvalidConfiguration);
  CHECK(status(1, {32, 33}, 0) == hipErrorInvalidConfiguration);
  CHECK(status({1, 65536}, 1, 0) == hipErrorInvalidConfiguration);
  CHECK(status(1 << 22, 1024, 0) == hipErrorInvalidConfiguration);
  CHECK(status(1, 1, 65537) == hipErrorInvalidValue);
  CHECK(status(1, 1024, 65536) == hipSuccess);
  REQUIRE_HIP(hipStreamSynchronize(a));
  CHECK(memory[0] == 1);
  CHECK_FALSE(sim::in_kernel());
}

TEST_CASE_METHOD(fixture, "simulator: a kernel's exception fails the next wait on its stream, once") {
  hipLaunchKernelGGL(fail_between_barriers, 2, 4, 0, a, GENERATE(0U, 3U));
  CHECK(hipStreamSynchronize(b) == hipSuccess);
  CHECK(hipStreamSynchronize(a) == hipErrorLaunchFailure);
  CHECK(hipStreamSynchronize(a) == hipSuccess);
}

TEST_CASE_METHOD(fixture, "simulator: a barrier does not wait for threads that have returned") {
  hipLaunchKernelGGL(rotate_after_first, 1, 4, 4, a, memory);
  REQUIRE_HIP(hipStreamSynchronize(a));
  CHECK(std::string(memory, 4) == std::string("\0\2\3\1", 4));
}

TEST_CASE_METHOD(fixture, "simulator: an allocation spoils a capture unless the thread is relaxed") {
  const bool relaxed = GENERATE(false, true);
  hipStreamCaptureMode mode = relaxed ? hipStreamCaptureModeRelaxed : hipStreamCaptureModeGlobal;
  void* block = nullptr;
  hipGraph_t graph = nullptr;
  REQUIRE_HIP(hipStreamBeginCapture(a, hipStreamCaptureModeGlobal));
  REQUIRE_HIP(hipThreadExchangeStreamCaptureMode(&mode));
  CHECK(hipMalloc(&block, 1) == (relaxed ? hipSuccess : hipErrorStreamCaptureUnsupported));
  REQUIRE_HIP(hipThreadExchangeStreamCaptureMode(&mode));
  CHECK(hipStreamEndCapture(a, &graph) == (relaxed ? hipSuccess : hipErrorStreamCaptureInvalidated));
  REQUIRE_HIP(hipFree(block));
  if (relaxed) REQUIRE_HIP(hipGraphDestroy(graph));
}

TEST_CASE_METHOD(fixture, "simulator: a stream-ordered free makes room for that stream alone") {
  const std::size_t capacity = sim::memory(0);
  std::size_t available = 0;
  std::size_t total = 0;
  REQUIRE_HIP(hipMemGetInfo(&available, &total));
  sim::set_memory(0, total - available + 100);
  void* block = nullptr;
  CHECK(hipMallocAsync(&block, 100, a) == hipSuccess);
  CHECK(hipFreeAsync(block, a) == hipSuccess);
  CHECK(hipMallocAsync(&block, 100, b) == hipErrorOutOfMemory);
  sim::async_allocation_returns_null(true);
  CHECK(hipMallocAsync(&block, 100, b) == hipSuccess);
  CHECK(block == nullptr);
  sim::async_allocation_returns_null(false);
  CHECK(hipMallocAsync(&block, 100, a) == hipSuccess);
  CHECK(hipFree(block) == hipSuccess);
  sim::set_memory(0, capacity);
}

TEST_CASE_METHOD(fixture, "simulator: a call that is made to fail does nothing, unless it frees") {
  const sim::resources before = sim::live();
  const std::size_t mallocs = sim::calls("hipMalloc");
  void* first = nullptr;
  void* second = nullptr;
  sim::fail_call(2, hipErrorOutOfMemory);
  CHECK(hipMalloc(&first, 10) == hipSuccess);
  CHECK(sim::failed_call().empty());
  CHECK(hipMalloc(&second, 20) == hipErrorOutOfMemory);
  CHECK(sim::failed_call() == "hipMalloc");
  CHECK(sim::calls("hipMalloc") == mallocs + 2);
  CHECK(sim::live().device_bytes == before.device_bytes + 10);
  sim::fail_all("hipFree", hipErrorUnknown);
  CHECK(hipFree(first) == hipErrorUnknown);
  CHECK(sim::live() == before);
}

TEST_CASE_METHOD(fixture, "simulator: a failed hipSetDevice still goes back, but not forward") {
  sim::fail_call(2);
  int current = -1;
  REQUIRE_HIP(hipSetDevice(1));
  const int target = GENERATE(0, 2);
  CHECK(hipSetDevice(target) == hipErrorUnknown);
  REQUIRE_HIP(hipGetDevice(&current));
  CHECK(current == (target == 0 ? 0 : 1));
}

TEST_CASE_METHOD(fixture, "simulator: a device is touched by using it, not by choosing it") {
  sim::forget_touched();
  REQUIRE_HIP(hipSetDevice(5));
  CHECK_FALSE(sim::touched(5));
  REQUIRE_HIP(hipFree(nullptr));
  CHECK(sim::touched(5));
  CHECK_FALSE(sim::touched(0));
}

TEST_CASE_METHOD(fixture, "simulator: a reset destroys what is on that device alone") {
  hipbuf::shutdown();
  const sim::resources before = sim::live();
  REQUIRE_HIP(hipSetDevice(7));
  void* block = nullptr;
  hipStream_t doomed = nullptr;
  REQUIRE_HIP(hipMalloc(&block, 1));
  REQUIRE_HIP(hipStreamCreate(&doomed));
  REQUIRE_HIP(hipDeviceReset());
  CHECK(sim::live() == before);
  CHECK(hipStreamQuery(doomed) == hipErrorInvalidHandle);
}

TEST_CASE_METHOD(fixture, "simulator: each thread has its own per-thread stream, which ends with it") {
  set(0, hipStreamPerThread);
  std::thread([&] { (void)hipMemsetAsync(memory + 1, 1, 1, hipStreamPerThread); }).join();
  CHECK(std::string(memory, 2) == std::string("\0\1", 2));
}

#undef REQUIRE_HIP

}  // namespace simulator_test
