// Usage: process_streams_at_exit return|exit
// Needs new streams of high and low priority after main, when AMD's runtime has destroyed its table of priorities.
#include <cstdlib>
#include <hipbuf/hipbuf.hpp>
#include <memory>
#include <string_view>
#include <thread>
#include <vector>

#include "expect.hpp"

#ifdef HIPBUF_SIMULATOR
#include "support/runtime_variant.hpp"
#endif

namespace {

/// Made before the runtime's table, so destroyed after it.
struct late_user {
  hipbuf::device_buffer<int> values = hipbuf::to_device(std::vector{10, 20, 30});
  hipbuf::device_buffer<int> indices = hipbuf::to_device(std::vector{2, 0});
  hipbuf::memory_pool pool;
  hipStream_t raw = nullptr;

  late_user() = default;
  late_user(const late_user&) = delete;
  late_user& operator=(const late_user&) = delete;

  ~late_user() {  // NOLINT(bugprone-exception-escape): one that escapes fails the test
    const hipbuf::stream low({.priority = hipbuf::stream::priority_range().lowest});
    expect(low.priority() == 0 || hipbuf::platform() == "nvidia");
    // The free of this buffer needs a stream that waits, and the plan of the batch an urgent one.
    hipbuf::device_buffer<int> packed(2, hipbuf::stream_ref(raw, hipbuf::device::current()), pool);
    hipbuf::copy_batch batch;
    batch.add(values.first(2), packed);
    hipbuf::copy(batch, low);
    expect(packed.to_host() == std::vector{10, 20});
    hipbuf::gather(values, indices, packed, low);
    expect(packed.to_host() == std::vector{30, 10});
  }
};

/// Has the runtime make its table, unseen by the library. The simulator is told when the table would go.
hipStream_t raw_urgent_stream() {
  hipStream_t raw = nullptr;
  hipbuf::check(hipStreamCreateWithPriority(&raw, hipStreamNonBlocking, hipbuf::stream::priority_range().highest));
#ifdef HIPBUF_SIMULATOR
  expect(std::atexit([] { testing::exchange_variant({.priorities_are_gone = true}); }) == 0);
#endif
  return raw;
}

/// Leaves a pooled buffer with a finished callback, for the library's own exit handler to free.
void leave_buffer_with_callback() {
  static const hipbuf::stream s;
  s.enqueue([held = std::make_shared<hipbuf::device_buffer<int>>(4, s)] {});
  hipbuf::check(hipStreamSynchronize(s.native()));
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): one that escapes fails the test
  expect(argc == 2);
  static late_user user;
  user.raw = raw_urgent_stream();
  const int highest = hipbuf::stream::priority_range().highest;
  expect(hipbuf::stream({.priority = highest}).priority() == highest);
  hipbuf::shutdown();  // so that each of the library's streams must be opened again
  leave_buffer_with_callback();
  if (std::string_view(argv[1]) == "exit") std::thread([] { std::exit(EXIT_SUCCESS); }).join();
}
