// How much a pool holds for what is live, whatever the pattern of sizes.
#include <deque>
#include <random>

#include "support/full_device.hpp"
#include "support/runtime_variant.hpp"
#include "support/simulated.hpp"

namespace packing_test {

using hipbuf::pool_backing;
using block = hipbuf::device_buffer<char>;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// A pool on each backing, and the most that was ever live in it.
struct metered {
  hipbuf::stream s;
  hipbuf::memory_pool pool{{.backing = GENERATE(pool_backing::malloc, pool_backing::virtual_memory)}};
  std::size_t peak = 0;

  block take(std::size_t bytes) {
    block b(bytes, s, pool);
    peak = std::max(peak, pool.stats().used);
    return b;
  }
  void check_packing() const { CHECK(pool.stats().peak <= peak + peak * 3 / 10 + 8 * mebibyte); }
};

#define SKIP_IF_CHECKED() SKIP_IF(hipbuf::checked(), "checked mode would poison gigabytes")

TEST_CASE("a size that creeps up leaves no trail of chunks") {
  SKIP_IF_CHECKED();
  const auto [first, last, step] = GENERATE(std::tuple{5 * mebibyte, 7 * mebibyte, mebibyte / 32},
                                            std::tuple{mebibyte / 8, 40 * mebibyte, mebibyte / 8},
                                            std::tuple{100 * mebibyte, 400 * mebibyte, 3 * mebibyte});
  const std::size_t live = GENERATE(1U, 2U);
  metered m;
  CAPTURE(first, live);
  std::deque<block> blocks;
  for (std::size_t bytes = first; bytes < last; bytes += step) {
    if (blocks.size() == live) blocks.pop_front();
    blocks.push_back(m.take(bytes));
  }
  m.check_packing();
}

TEST_CASE("small blocks that live long keep no large temporary's memory") {
  SKIP_IF_CHECKED();
  const std::size_t largest_kept = GENERATE(std::size_t{256}, mebibyte / 16, mebibyte);
  metered m;
  CAPTURE(largest_kept);
  std::mt19937 random(1);
  std::vector<block> kept;
  for (int step = 0; step < 200; ++step) {
    (void)m.take((20 + random() % 300) * mebibyte);
    kept.push_back(m.take(1 + random() % largest_kept));
  }
  m.check_packing();
}

TEST_CASE("phases that use other sizes share their memory") {
  SKIP_IF_CHECKED();
  metered m;
  for (const std::size_t each : {mebibyte / 16, 64 * mebibyte, mebibyte, 256 * mebibyte, 8 * mebibyte, mebibyte / 16}) {
    std::vector<block> phase;
    while (phase.size() * each < 256 * mebibyte) phase.push_back(m.take(each));
  }
  m.check_packing();
}

TEST_CASE("steps that repeat come to need no call of the runtime") {
  SKIP_IF_CHECKED();
  metered m;
  const auto step = [&] {
    for (const std::size_t each : {3 * mebibyte, 50 * mebibyte, mebibyte / 16, 11 * mebibyte}) {
      std::vector<block> phase;
      while (phase.size() * each < 100 * mebibyte) phase.push_back(m.take(each));
    }
  };
  for (int i = 0; i < 30; ++i) step();
  const std::size_t misses = m.pool.stats().misses;
  step();
  CHECK(m.pool.stats().misses == misses);
}

TEST_CASE("a live block of any size does not keep a huge idle chunk from a larger request") {
  SKIP_IF_CHECKED();
  const testing::free_memory device(1024 * mebibyte);
  const std::size_t kept = GENERATE(std::size_t{4}, mebibyte, 12 * mebibyte);
  metered m;
  (void)m.take(560 * mebibyte);
  const block flag = m.take(kept);
  CHECK_NOTHROW(m.take(610 * mebibyte));
}

TEST_CASE("a reservation may equal a limit of any size") {
  const hipbuf::stream s;
  hipbuf::memory_pool pool({.limit = 1'000'000, .reserve = 1'000'000});
  CHECK(pool.stats().reserved == 1'000'000);
  if (!hipbuf::checked()) CHECK_NOTHROW(block(1'000'000, s, pool));
  CHECK_THROWS_AS(block(1'001'000, s, pool), hipbuf::out_of_memory);
}

TEST_CASE("asking for virtual memory where the runtime lacks it is a clear error") {
  testing::runtime_variant lacking;
  lacking.lacks_virtual_memory = true;
  const testing::scoped_variant runtime(lacking);
  CHECK_REFUSED(hipbuf::usage_error, "does not support virtual memory",
                hipbuf::memory_pool({.backing = pool_backing::virtual_memory}));
}

#undef SKIP_IF_CHECKED

}  // namespace packing_test
