// After shutdown the library holds nothing, so the device can be reset and the library used again.
#include <chrono>
#include <filesystem>
#include <hipbuf/hipbuf.hpp>
#include <numeric>
#include <thread>
#include <vector>

#include "expect.hpp"

namespace {

#ifdef HIPBUF_SLOW_DEVICE
constexpr std::size_t elements = 64;  // too few to be staged, which an emulator gets wrong
#else
constexpr std::size_t elements = 1 << 21;
#endif

/// Fills the library's caches: the default pool, the staging ring and its threads, and the null stream's state.
void work(int round) {
  std::vector<int> values(elements);
  std::iota(values.begin(), values.end(), round);
  const hipbuf::stream s;
  const hipbuf::stream_ref null(nullptr, s.device());
  const auto plain = hipbuf::to_device(values);
  hipbuf::device_buffer<int> pooled(values.size(), s);
  hipbuf::device_buffer<int> on_null(4, null);
  hipbuf::copy_async(plain, pooled, s);
  hipbuf::copy_async(pooled.first(4), on_null, s);
  s.enqueue([] {});
  null.wait(s);
  expect(pooled.to_host() == values);
  expect(on_null.to_host().front() == round);
}

#ifdef HIPBUF_SIMULATOR  // a GPU's runtime has threads and memory of its own

std::ptrdiff_t threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), std::filesystem::directory_iterator());
}

/// A sanitizer starts a thread of its own beside the program's first.
std::ptrdiff_t threads_at_rest() {
  std::ptrdiff_t n = 0;
  std::thread([&] { n = threads() - 1; }).join();
  return n;
}

void expect_nothing_held() {
  static const std::ptrdiff_t at_rest = threads_at_rest();
  expect(hipbuf::sim::live() == hipbuf::sim::resources{});
  // The kernel lists a thread for a moment after it has been joined.
  for (int tries = 0; threads() != at_rest; ++tries) {
    expect(tries < 10'000);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

#else

void expect_nothing_held() {}

#endif

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): one that escapes fails the test
  expect_nothing_held();
  for (int round = 0; round < 3; ++round) {
    work(round);
    hipbuf::shutdown();
    expect_nothing_held();
    if (round != 0) hipbuf::check(hipDeviceReset());
  }
  work(3);
}
