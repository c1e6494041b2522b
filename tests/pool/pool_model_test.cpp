// Random programs on several streams and threads. Every block carries a pattern, which queued work checks, so memory
// that is handed out too early shows.
#include <atomic>
#include <future>
#include <thread>

#include "support/layouts.hpp"
#include "support/resources.hpp"

namespace pool_model_test {

using hipbuf::pool_options;

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t all_steps = testing::sized(2400, 180);
[[maybe_unused]] constexpr long long delay = testing::sized(100'000, 0);  ///< In clock cycles.

/// Counts the 256-byte granules that have lost the pattern. On a GPU it is slow, so that other streams run ahead.
__global__ void verify(hipbuf::device_span<const unsigned> values, unsigned pattern, unsigned* spoilt) {
#ifndef HIPBUF_SIMULATOR
  for (const long long start = clock64(); clock64() - start < delay;) {
  }
#endif
  for (const std::size_t i : hipbuf::grid_stride((values.size() + 63) / 64)) {
    if (values[64 * i] != pattern) atomicAdd(spoilt, 1U);
  }
}

/// A stream, and the count of what its checks found.
struct lane {
  explicit lane(const hipbuf::stream_ref& on) : s(on) { hipbuf::fill(spoilt, 0, s); }

  hipbuf::stream_ref s;
  hipbuf::device_buffer<unsigned> spoilt{1};
};

/// All the work on a block is in the order of one lane, which need not be the stream that it was made on. Ordering
/// that work against the allocation and the free is left to the pool.
struct block {
  hipbuf::device_buffer<unsigned> buffer;
  unsigned pattern = 0;
  lane* user = nullptr;
};

class model {
 public:
  /// With `hidden`, the library is not shown the kernels that check blocks, which takes its cross-stream ordering out.
  model(const pool_options& options, bool hidden) : pool_(options), hidden_(hidden) {
    lanes_.reserve(std::size(streams_) + 1);
    for (const hipbuf::stream& s : streams_) lanes_.emplace_back(s);
    lanes_.emplace_back(foreign_.ref());
  }

  /// Gives the number of spoilt granules.
  std::size_t run(std::size_t seed, std::size_t threads, std::size_t steps) {
    std::vector<std::future<void>> running;
    running.reserve(threads);
    for (std::size_t t = 0; t < threads; ++t) {
      running.push_back(std::async(std::launch::async, [this, steps, own = seed * 100 + t] { work(own, steps); }));
    }
    for (std::future<void>& each : running) each.get();
    check(shared_);
    shared_ = {};
    std::size_t spoilt = 0;
    for (const lane& each : lanes_) spoilt += each.spoilt.to_host(each.s)[0];
    return spoilt;
  }

  hipbuf::memory_pool& pool() { return pool_; }
  [[nodiscard]] std::size_t made() const { return made_; }

 private:
  lane& any_lane(testing::dice& roll) { return lanes_[roll.below(lanes_.size())]; }

  void check(block& b) const {
    if (b.buffer.empty()) return;
    if (!hidden_) return hipbuf::launch(verify, {1, 8}, b.user->s, b.buffer, b.pattern, b.user->spoilt);
    hipLaunchKernelGGL(verify, dim3(1), dim3(8), 0, b.user->s.native(), b.buffer.span(), b.pattern,
                       b.user->spoilt.data());
  }

  block make(testing::dice& roll) {
    const std::size_t n = roll.one_in(40) ? mebibyte / 4 : 1 + roll.below(std::size_t{16} << roll.below(11));
    lane& home = any_lane(roll);
    block b{{}, 0, roll.one_in(2) ? &home : &any_lane(roll)};
    try {
      // Now and then a block outlives its stream.
      b.buffer = roll.one_in(30) ? hipbuf::device_buffer<unsigned>(n, testing::non_blocking(), pool_)
                                 : hipbuf::device_buffer<unsigned>(n, home.s, pool_);
    } catch (const hipbuf::out_of_memory&) {
      return {};
    }
    b.pattern = ++made_;
    lane* const user = std::exchange(b.user, hidden_ ? &home : b.user);
    if (n > 4096 || roll.one_in(2)) {
      hipbuf::fill_async(b.buffer, b.pattern, b.user->s);
    } else {
      hipbuf::pinned_buffer<unsigned> slot(n, home.s, pinned_);
      std::fill(slot.begin(), slot.end(), b.pattern);
      hipbuf::copy_async(slot, b.buffer, b.user->s);
    }
    b.user = user;
    return b;
  }

  void work(std::size_t seed, std::size_t steps) {
    testing::dice roll(seed);
    block blocks[12];
    for (std::size_t step = 0; step < steps; ++step) {
      block& b = blocks[roll.below(std::size(blocks))];
      const std::size_t action = roll.below(100);
      check(b);
      if (action < 75) {
        b = {};
        b = make(roll);
      } else if (action < 85) {  // another thread will free it
        const std::lock_guard lock(lock_);
        std::swap(b, shared_);
      } else if (action < 88 && b.user != nullptr) {
        lane& next = any_lane(roll);
        next.s.wait(b.user->s);
        b.user = &next;
      } else if (action < 99) {
        any_lane(roll).s.synchronize();
      } else {
        pool_.trim(roll.below(8 * mebibyte));
      }
    }
    for (block& b : blocks) check(b);
  }

  hipbuf::stream streams_[4] = {testing::non_blocking(), testing::non_blocking(), testing::non_blocking(), {}};
  testing::foreign_stream foreign_;
  std::vector<lane> lanes_;
  hipbuf::memory_pool pool_;
  hipbuf::pinned_pool pinned_{pool_options{.limit = mebibyte}};
  bool hidden_;
  std::atomic<unsigned> made_{0};
  std::mutex lock_;
  block shared_;
};

void check_model(const pool_options& options, std::size_t threads, std::size_t steps = all_steps) {
  const testing::reported_errors reports;
  model m(options, false);
  CHECK(m.run(threads, threads, steps / threads) == 0);
  const hipbuf::pool_stats figures = m.pool().stats();
  CHECK(m.made() > steps / 2);
  CHECK(figures.hits + figures.misses == m.made());
  CHECK(figures.used == 0);
  CHECK(figures.peak <= options.limit);
  m.pool().trim();
  CHECK(m.pool().stats().reserved == 0);
  CHECK(reports.text().empty());
}

TEST_CASE("no block loses its pattern in a pool that may grow", "[long-waits]") { check_model({}, GENERATE(1U, 6U)); }

TEST_CASE("no block loses its pattern in a pool that is often at its limit", "[long-waits]") {
  check_model({.limit = 3 * mebibyte}, GENERATE(1U, 6U));
}

TEST_CASE("no block loses its pattern in a pool that caps its idle bytes", "[long-waits]") {
  check_model({.max_idle = mebibyte}, GENERATE(1U, 6U));
}

TEST_CASE("no block loses its pattern in a pool backed by hipMallocAsync", "[long-waits]") {
  int supported = 0;
  hipbuf::check(hipDeviceGetAttribute(&supported, hipDeviceAttributeMemoryPoolsSupported, 0));
  SKIP_IF(supported == 0, "the device does not support hipMallocAsync");
  check_model({.limit = 12 * mebibyte, .backing = hipbuf::pool_backing::malloc_async}, 4);
}

TEST_CASE("no block loses its pattern in a pool backed by virtual memory", "[long-waits]") {
  SKIP_IF(!testing::has_backing(hipbuf::pool_backing::virtual_memory), "the runtime has no virtual memory");
  check_model({.backing = hipbuf::pool_backing::virtual_memory}, 7U);
}

TEST_CASE("with the cross-stream ordering taken out, blocks do lose their pattern", "[long-waits]") {
  SKIP_IF(hipbuf::checked(), "checked mode refuses such a program");
  CHECK(model({}, true).run(1, 1, all_steps) > 0);
}

}  // namespace pool_model_test
