// The calls that pools make, and what they do when the device is full or a call fails.
#include <future>
#include <hipbuf/detail/pool/arena.hpp>
#include <thread>

#include "support/full_device.hpp"
#include "support/layouts.hpp"
#include "support/testing.hpp"

namespace pool_calls_test {

namespace sim = hipbuf::sim;
using hipbuf::memory_pool;
using hipbuf::out_of_memory;
using hipbuf::pool_options;
using testing::free_memory;
using block = hipbuf::device_buffer<char>;

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr pool_options stream_ordered{.backing = hipbuf::pool_backing::malloc_async};

/// The same random allocations and frees each time.
void churn(const hipbuf::stream_ref& s, memory_pool& pool, std::size_t steps) {
  testing::dice roll(1);
  block live[64];
  for (std::size_t step = 0; step < steps; ++step) {
    block& b = live[roll.below(std::size(live))];
    b.reset();
    b = block(1 + roll.below(std::size_t{256} << roll.below(14)), s, pool);
  }
}

TEST_CASE("once a pool has grown, allocating and freeing on one stream make no HIP call") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const hipbuf::stream s;
  memory_pool pool(pool_options{.reserve = 48 * mebibyte});
  (void)block(1, s, pool);
  (void)block(1, s);
  const std::size_t calls = sim::calls();
  churn(s, pool, 100'000);
  (void)block(1, s);
  CHECK(sim::calls() == calls);
}

TEST_CASE("a poll seldom looks beyond a stalled stream's backlog, and yet gets there") {
  const hipbuf::stream stalled = testing::non_blocking(), quick = testing::non_blocking();
  std::vector<hipbuf::detail::block> freed(6401);
  hipbuf::detail::fence_queue fences;
  const auto free_on = [&](hipbuf::detail::block& b, const hipbuf::stream& s) {
    b.users.push_back(info_of(s));
    fences.add(b, true);
  };
  std::size_t cleared = 0;
  const auto poll = [&] { fences.poll([&](const auto& /*block*/) { ++cleared; }, {}); };
  {
    const sim::hold hold(stalled.native());
    for (hipbuf::detail::block& b : std::span(freed).first(6400)) free_on(b, stalled);
    poll();
    free_on(freed.back(), quick);
    quick.synchronize();
    int polls = 0;
    for (; cleared == 0 && polls < 1000; ++polls) poll();
    CHECK(polls == 100);
  }
  stalled.synchronize();
  poll();
  CHECK(cleared == freed.size());
}

TEST_CASE("a long churn reserves no more than a short one") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const hipbuf::stream s;
  memory_pool pool;
  churn(s, pool, 30'000);
  const std::size_t reserved = pool.stats().reserved;
  churn(s, pool, 150'000);
  CHECK(pool.stats().reserved <= reserved + reserved / 2);
}

TEST_CASE("a stream allocates and frees while every lock but its own is held") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const hipbuf::stream s;
  const hipbuf::stream other;
  memory_pool pool;
  const block theirs(1, other, pool);
  (void)block(1, s, pool);
  std::future<void> growing;
  std::future<void> allocating;
  {
    const sim::detail::session no_calls;
    growing = std::async(std::launch::async, [&] { pool.reserve(1); });  // stops in a call, with the pool's lock
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    auto& their_share = *static_cast<hipbuf::detail::block*>(tag_of(theirs.span()).record)->share;
    const std::lock_guard streams_lock(hipbuf::detail::process().lock);
    const std::lock_guard their_lock(their_share.lock);
    allocating = std::async(std::launch::async, [&] {
      for (std::size_t i = 1; i < 1000; ++i) (void)block(100 * i, s, pool);
    });
    CHECK(allocating.wait_for(std::chrono::seconds(20)) == std::future_status::ready);
  }
}

TEST_CASE("empty pooled buffers call nothing") {
  const hipbuf::stream s;
  memory_pool pool;
  hipbuf::pinned_pool pinned;
  const std::size_t calls = sim::calls();
  CHECK(block(0, s).data() == nullptr);
  CHECK(block(0, s, pool).data() == nullptr);
  CHECK(hipbuf::pinned_buffer<char>(0, s, pinned).data() == nullptr);
  CHECK(sim::calls() == calls);
}

TEST_CASE("only a block's first use on another stream adds a wait") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const hipbuf::stream s;
  const hipbuf::stream other;
  block buffer(16, s);
  const std::size_t waits = sim::calls("hipStreamWaitEvent");
  hipbuf::fill_async(buffer.first(8), 0, s);
  CHECK(sim::calls("hipStreamWaitEvent") == waits);
  for (int i = 0; i < 3; ++i) hipbuf::fill_async(buffer.last(8), 0, other);
  buffer.used_on(other);
  CHECK(sim::calls("hipStreamWaitEvent") == waits + 1);
}

TEST_CASE("pools sit on hipMalloc, whose pointers MPI takes, unless they are asked not to") {
  const hipbuf::stream s;
  const auto mallocs_for = [&](memory_pool&& pool) {
    const std::size_t before = sim::calls("hipMalloc");
    const block buffer(1, s, pool);
    return sim::calls("hipMalloc") - before;
  };
  CHECK(mallocs_for(memory_pool()) == 1);
  CHECK(mallocs_for(memory_pool(stream_ordered)) == 0);
  CHECK(sim::live().pools == 0);
}

TEST_CASE("an exhausted hipMallocAsync is out_of_memory, even where it gives success and null") {
  const free_memory room(4 * mebibyte);
  const hipbuf::stream s;
  memory_pool pool(stream_ordered);
  sim::async_allocation_returns_null(GENERATE(true, false));
  CHECK_REFUSED(out_of_memory, "asked for 8.0 MiB", block(8 * mebibyte, s, pool));
  CHECK(block(mebibyte, s, pool).data() != nullptr);
  sim::async_allocation_returns_null(false);
}

TEST_CASE("on a full device a pool gives back its idle chunks, and the default pool's, before it fails") {
  const free_memory room(41 * mebibyte);
  const hipbuf::stream s;
  const hipbuf::stream other;
  memory_pool pool;
  {
    block blocks[] = {{10 * mebibyte, s, pool}, {10 * mebibyte, other, pool}, {20 * mebibyte, other}};
    for (block& each : blocks) hipbuf::fill_async(each.first(1), 0, other);
  }
  const block all(40 * mebibyte, s, pool);
  CHECK(hipbuf::default_pool().stats().reserved == 0);
  CHECK_REFUSED(out_of_memory, "pool holds 40.0 MiB in use", block(2 * mebibyte, s, pool));
  CHECK_REFUSED(out_of_memory, "pools hold 40.0 MiB in use", block(2 * mebibyte));
  CHECK_NOTHROW(block(1000, s, pool));  // less than a usual chunk is left
}

TEST_CASE("every other allocation trims the default pool before it fails") {
  const free_memory room(21 * mebibyte);
  const hipbuf::stream s = testing::non_blocking();
  {
    block idle(20 * mebibyte, s);
    hipbuf::fill_async(idle.first(1), 0, s);
  }
  SECTION("a plain buffer") { (void)block(20 * mebibyte); }
  SECTION("a managed buffer") { (void)hipbuf::managed_buffer<char>(20 * mebibyte); }
  SECTION("a pitched buffer") { (void)hipbuf::pitched_buffer<char>(20, mebibyte); }
  SECTION("a reservation") { (void)memory_pool(pool_options{.reserve = 20 * mebibyte}); }
  CHECK(hipbuf::default_pool().stats().reserved == 0);
}

TEST_CASE("the environment sets the default pool's limit and its cap on idle bytes") {
  const hipbuf::device unused{7};  // a default pool reads them once
  const hipbuf::stream s(unused);
  {
    const testing::scoped_variable limit("HIPBUF_POOL_LIMIT", "lots");
    CHECK_REFUSED(hipbuf::usage_error, "HIPBUF_POOL_LIMIT is \"lots\"", block(1, s));
  }
  const testing::scoped_variable limit("HIPBUF_POOL_LIMIT", "32M");
  const testing::scoped_variable cap("HIPBUF_POOL_MAX_IDLE", "16MiB");
  CHECK_REFUSED(out_of_memory, "its limit is 32.0 MiB", block(33 * mebibyte, s));
  (void)block(20 * mebibyte, s);
  CHECK(hipbuf::default_pool(unused).stats().reserved == 0);
  (void)block(10 * mebibyte, s);
  CHECK(hipbuf::default_pool(unused).stats().reserved >= 10 * mebibyte);
}

TEST_CASE("a pool works whichever device is current, and touches only its own") {
  hipbuf::shutdown();
  sim::forget_touched();
  {
    const hipbuf::stream s(hipbuf::device{2});
    memory_pool pool(hipbuf::device{2});
    hipbuf::device_buffer<int> buffer(2, s, pool);
    hipbuf::fill_async(buffer, 3, hipbuf::stream(hipbuf::device{2}));
    CHECK(buffer.device().id() == 2);
    CHECK(buffer.to_host() == std::vector{3, 3});
    CHECK(block(1, s).device().id() == 2);
    CHECK(hipbuf::device::current().id() == 0);
    CHECK_REFUSED(hipbuf::usage_error, "stream is on device 3 and the pool on device 2",
                  block(1, hipbuf::stream(hipbuf::device{3}), pool));
  }
  CHECK_FALSE(sim::touched(0));
}

TEST_CASE("a block that a stream of another device still reads is not reused") {
  const hipbuf::stream s = testing::non_blocking();
  const hipbuf::stream far(hipbuf::device{1}, {.non_blocking = true});
  memory_pool pool(pool_options{.limit = mebibyte});
  block result(2, hipbuf::device{1});
  block buffer(mebibyte - 4096, s, pool);
  hipbuf::fill(buffer, 1, s);
  const sim::hold slow(far.native());
  hipbuf::copy_async(buffer.first(2), result, far);
  buffer.reset();
  buffer = block(mebibyte - 4096, s, pool);
  hipbuf::fill(buffer, 2, s);
  CHECK(result.to_host(far) == std::vector<char>{1, 1});
}

TEST_CASE("short-lived streams and pools leave nothing behind") {
  hipbuf::shutdown();
  const sim::resources before = sim::live();
  {
    const hipbuf::stream lasting;
    memory_pool pool(pool_options{.reserve = mebibyte});
    for (int i = 0; i < 500; ++i) {
      const hipbuf::stream brief = testing::non_blocking();
      memory_pool fleeting(pool_options{.limit = 8192});
      block first(1000, brief, pool);
      block second(1000, lasting, fleeting);
      hipbuf::fill_async(first, 0, lasting);
      hipbuf::fill_async(second, 0, brief);
    }
    CHECK(pool.stats().reserved == mebibyte);
    CHECK(sim::live().device_allocations == before.device_allocations + 1);
    if (!hipbuf::checked()) CHECK(sim::live().events < before.events + 100);
  }
  hipbuf::shutdown();
  CHECK(sim::live() == before);
}

TEST_CASE("whichever call of a pool fails, it is reported, no data is spoilt and nothing leaks") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const auto backing = GENERATE(hipbuf::pool_backing::malloc, hipbuf::pool_backing::malloc_async);
  hipbuf::shutdown();
  const sim::resources before = sim::live();
  constexpr std::size_t size = 65'536;
  std::size_t n = 1;
  for (bool injected = true; injected; ++n) {
    std::string call;
    {
      const testing::reported_errors reports;
      const hipbuf::stream a = testing::non_blocking();
      const hipbuf::stream b = testing::non_blocking();
      const testing::foreign_stream foreign;
      const hipbuf::stream_ref c = foreign.ref();
      memory_pool pool(pool_options{.limit = size, .backing = backing});
      hipbuf::pinned_pool pinned(pool_options{.limit = size});
      // Each block is the whole pool, and is dropped with work queued on another stream.
      const auto steps = [&] {
        for (const auto& [own, other] : {std::pair<hipbuf::stream_ref, hipbuf::stream_ref>{a, b}, {b, c}, {c, a}}) {
          hipbuf::pinned_buffer<char> slot(size, own, pinned);
          block buffer(size, own, pool);
          std::fill(slot.begin(), slot.end(), 1);
          hipbuf::copy_async(slot, buffer, other);
        }
      };
      sim::fail_call(n);
      const bool thrown = testing::message_of<hipbuf::hip_error>([&] {
                            steps();
                            pool.trim();
                            pool.reserve(size);
                            steps();
                          }).has_value();
      sim::stop_failing();
      call = sim::failed_call();
      injected = !call.empty();
      CAPTURE(n, call);
      REQUIRE((thrown || !reports.text().empty()) == injected);
      REQUIRE((pool.stats().used == 0 && pinned.stats().used == 0));

      const hipbuf::stream last = testing::non_blocking();
      block buffer(size, last, pool);
      hipbuf::fill(buffer, 2, last);
      hipbuf::device::current().synchronize();
      REQUIRE((buffer.to_host(last) == std::vector<char>(size, 2)));
    }
    hipbuf::shutdown();
    CAPTURE(n, call);
    REQUIRE(sim::live() == before);
  }
  CHECK(n > 50);
}

TEST_CASE("a block that a per-thread stream used is kept when it is freed during a capture") {
  const hipbuf::stream own = testing::non_blocking();
  const hipbuf::stream captured;
  const hipbuf::stream_ref mine(hipStreamPerThread, hipbuf::device::current());
  hipbuf::pinned_pool pool;
  hipbuf::device_buffer<char> target(1);
  hipbuf::pinned_buffer<char> host(40'000, own, pool);
  host[0] = 'x';
  const char* const address = host.data();
  const hipbuf::sim::hold busy(hipStreamPerThread);
  hipbuf::copy_async(host.first(1), target, mine);
  hipbuf::check(hipStreamBeginCapture(captured.native(), hipStreamCaptureModeGlobal));
  host.reset();
  hipGraph_t graph = nullptr;
  hipbuf::check(hipStreamEndCapture(captured.native(), &graph));
  hipbuf::check(hipGraphDestroy(graph));
  std::vector<hipbuf::pinned_buffer<char>> later;
  while (later.size() < 30) REQUIRE(static_cast<void*>(later.emplace_back(40'000, own, pool).data()) != address);
}

}  // namespace pool_calls_test
