// 64 threads on 8 devices. ThreadSanitizer finds what the results do not show.
#include <atomic>
#include <functional>
#include <latch>
#include <thread>

#include "support/simulated.hpp"

namespace threads_test {

using hipbuf::device;
using hipbuf::device_buffer;
using testing::counting;
using ints = std::vector<int>;

constexpr int threads = 64;
constexpr int devices = 8;
constexpr int rounds = 6;

/// Runs `body` for each round on all threads at once, each with its own current device. It must give true.
void on_all_threads(const std::function<bool(int thread, int round)>& body) {
  const testing::reported_errors reported;
  std::latch start(threads);
  std::vector<std::thread> team;
  team.reserve(threads);
  for (int t = 0; t < threads; ++t) {
    team.emplace_back([&, t] {
      start.arrive_and_wait();
      hipbuf::detail::or_report([&] {
        const device mine(t / devices);
        mine.make_current();
        for (int round = 0; round < rounds; ++round) {
          if (!body(t, round)) throw hipbuf::error("a wrong result on thread " + std::to_string(t));
          if (device::current() != mine) throw hipbuf::error("the current device changed");
        }
      });
    });
  }
  for (std::thread& t : team) t.join();
  INFO(reported.text());
  CHECK(reported.text().empty());
}

std::vector<hipbuf::stream> stream_on_each_device() {
  std::vector<hipbuf::stream> streams;
  streams.reserve(devices);
  for (int id = 0; id < devices; ++id) streams.push_back(hipbuf::stream(device(id), {.non_blocking = id % 2 == 0}));
  return streams;
}

__global__ void increment(hipbuf::device_span<int> values) {
  for (const std::size_t i : hipbuf::grid_stride(values.size())) ++values[i];
}

TEST_CASE("threads make, use and drop their own objects, and leak none") {
  const hipbuf::sim::resources before = testing::live_without_caches();
  on_all_threads([](int t, int round) {
    const hipbuf::stream s(device::for_rank(t, round), {.name = "own"});
    hipbuf::pinned_buffer<int> pinned(8);
    device_buffer<int> pooled(8, s);
    auto plain = hipbuf::to_device(counting(8, t), s);
    hipbuf::launch(increment, {1, 8}, s, plain);
    hipbuf::copy_async(plain, pooled, s);
    hipbuf::copy_async(pooled, pinned, s);
    s.record().synchronize();
    return hipbuf::stream_ref(s.native(), s.device()) == s && testing::as_vector(pinned) == counting(8, t + 1);
  });
  CHECK(testing::live_without_caches() == before);
}

TEST_CASE("threads share streams and an event") {
  const auto streams = stream_on_each_device();
  hipbuf::event shared;
  std::atomic<int> callbacks = 0;
  on_all_threads([&](int t, int round) {
    const hipbuf::stream& s = streams[(t + round) % devices];
    auto values = hipbuf::to_device(ints{t}, s);
    hipbuf::launch(increment, {1, 1}, s, values);
    s.enqueue([&] { ++callbacks; });
    shared.record(s);
    streams[t % devices].wait(shared);
    streams[round % devices].wait(s);
    t % 2 == 0 ? shared.synchronize() : void(shared.is_done());
    return values.to_host(s) == ints{t + 1};
  });
  CHECK(callbacks == threads * rounds);
}

TEST_CASE("threads read one buffer together, on streams that come and go") {
  const auto shared = hipbuf::to_device(counting(100), device{3});
  on_all_threads([&](int t, int round) {
    if ((t + round) % 3 == 0) return shared.to_host() == counting(100);
    const hipbuf::stream s = testing::non_blocking();
    device_buffer<int> mine(100);
    hipbuf::copy_async(shared, mine, s);
    return mine.to_host() == counting(100);
  });
}

TEST_CASE("threads write disjoint parts of one buffer") {
  const auto streams = stream_on_each_device();
  device_buffer<int> shared(threads * rounds, device{2});
  hipbuf::pinned_buffer<int> pinned(threads * rounds);
  on_all_threads([&](int t, int round) {
    const int i = t * rounds + round;
    const hipbuf::stream& s = streams[i % devices];
    round % 2 == 0 ? hipbuf::fill_async(shared.subspan(i, 1), i, s) : hipbuf::copy(ints{i}, shared.subspan(i));
    hipbuf::copy_async(shared.subspan(i, 1), pinned.subspan(i), s);
    return true;
  });
  CHECK((shared.to_host() == counting(shared.size())));
  CHECK((pinned.to_host() == counting(shared.size())));
}

}  // namespace threads_test
