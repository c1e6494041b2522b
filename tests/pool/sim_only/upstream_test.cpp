// Pools whose upstream calls the library in turn.
#include <latch>
#include <thread>

#include "support/gate.hpp"
#include "support/resources.hpp"

namespace upstream_test {

using hipbuf::memory_pool;
using hipbuf::stream;
using hipbuf::stream_ref;
using block = hipbuf::device_buffer<char>;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// Waits through the library, as the manual's resource does.
struct waiting_resource {
  testing::recording_resource memory;

  void* allocate(const stream_ref& s, std::size_t bytes, std::size_t alignment) {
    s.synchronize();
    return memory.allocate(s, bytes, alignment);
  }
  void deallocate(const stream_ref& s, void* p, std::size_t bytes, std::size_t alignment) {
    s.synchronize();
    memory.deallocate(s, p, bytes, alignment);
  }
};

TEST_CASE("an upstream may wait while a finished callback owns a block of its pool") {
  const stream s;
  const waiting_resource theirs;
  memory_pool pool({.max_idle = 64 * mebibyte, .upstream = theirs});
  (void)block(8 * mebibyte, s, pool);
  s.enqueue([owned = block(5 * mebibyte, s, pool), large = block(70 * mebibyte, s, pool)] {});
  (void)block(9 * mebibyte, s, pool);
  hipbuf::check(hipStreamSynchronize(s.native()));  // which leaves the callback's buffers to be freed later
  GENERATE(false, true) ? pool.trim() : pool.reserve(mebibyte);
  s.synchronize();
  pool.trim();
  CHECK(theirs.memory.outstanding() == 0);
}

TEST_CASE("a pinned pool on a pinned pool follows plain ranges in its blocks") {
  const stream own = testing::non_blocking();
  const stream other = testing::non_blocking();
  hipbuf::pinned_pool inner;
  hipbuf::pinned_pool outer({.limit = 1 << 16, .upstream = inner});
  block target(64);
  hipbuf::pinned_buffer<char> host(40'000, own, outer);
  host[0] = 'x';
  hipbuf::copy_async(std::span(host.data(), 1), target, other);
  host.reset();
  host = hipbuf::pinned_buffer<char>(40'000, own, outer);
  host[0] = 'y';
  CHECK(target.element(0, other) == 'x');
}

TEST_CASE("a pool at its limit takes back what is idle in a pool above it") {
  const stream s;
  memory_pool inner({.limit = 16 * mebibyte});
  memory_pool outer({.upstream = inner});
  (void)block(12 * mebibyte, s, outer);
  CHECK_NOTHROW(block(12 * mebibyte, s, inner));
}

TEST_CASE("a pool that was first an upstream still knows the foreign stream of a block") {
  memory_pool inner;
  const memory_pool outer({.reserve = 4096, .upstream = inner});
  const testing::foreign_stream foreign;
  block grown(64, foreign.ref(), inner);
  grown.resize(128);
  testing::gate busy(foreign.ref());
  hipbuf::check(hipMemsetAsync(grown.data(), 'x', grown.size(), foreign.ref().native()));
  busy.open_soon();
  CHECK(grown.element(127) == 'x');
}

// ThreadSanitizer also checks the order of the locks here.
TEST_CASE("threads make their first use of one stream in stacked pools together") {
  constexpr std::size_t threads = 4;
  for (int round = 0; round < 100; ++round) {
    const stream s;
    memory_pool inner;
    memory_pool outer({.upstream = inner});
    std::latch start(threads);
    std::vector<block> made(threads);
    std::vector<std::jthread> team(threads);
    for (std::size_t i = 0; i < threads; ++i) {
      team[i] = std::jthread([&, i] {
        start.arrive_and_wait();
        made[i] = block(1, s, outer);
      });
    }
    team.clear();
    REQUIRE(outer.stats().hits + outer.stats().misses == threads);
  }
}

}  // namespace upstream_test
