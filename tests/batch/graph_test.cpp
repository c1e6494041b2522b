// graph and capture.
#include <hipbuf/rtc.hpp>
#include <stdexcept>
#include <thread>

#include "support/gate.hpp"
#include "support/testing.hpp"

namespace graph_test {

using hipbuf::capture;
using hipbuf::device_span;
using hipbuf::graph;
using hipbuf::hazard_error;
using hipbuf::stream;
using hipbuf::to_device;
using hipbuf::usage_error;
using testing::non_blocking;
using ints = hipbuf::device_buffer<int>;

constexpr std::size_t n = 64;

__global__ void add(device_span<const int> term, device_span<int> sum) {
  for (std::size_t i : hipbuf::grid_stride(sum.size())) sum[i] += term[i];
}

struct holder {
  device_span<int> values;
};
__global__ void count_held(holder h) { ++h.values[0]; }

/// Adds a constant by way of a temporary from the pool.
void add_constant(ints& sum, int value, const stream& s, hipbuf::memory_pool& pool) {
  ints term(sum.size(), s, pool);
  hipbuf::fill_async(term, value, s);
  hipbuf::launch(add, {1, 64}, s, term, sum);
}

struct fixture {
  testing::foreign_stream foreign;
  stream s = non_blocking();
  hipbuf::memory_pool pool;
  ints sum = to_device(std::vector(n, 0));

  [[nodiscard]] bool sum_is(int value) const { return sum.to_host() == std::vector(n, value); }
};

TEST_CASE_METHOD(fixture, "a graph runs nothing until it is launched, and then all of it each time, on any stream",
                 "[long-waits]") {
  const graph step = capture(s, [&] { add_constant(sum, 2, s, pool), add_constant(sum, 3, s, pool); });
  CHECK(sum_is(0));
  step.launch(s);
  CHECK(sum_is(5));
  const stream ordinary;
  step.launch(ordinary);
  step.launch(foreign.ref());
  step.launch(hipbuf::stream_ref(nullptr, s.device()));
  step.launch(s);
  CHECK(sum_is(25));
}

TEST_CASE_METHOD(fixture, "a graph holds its temporaries, shares them where it can, and gives them back") {
  graph step = capture(s, [&] {
    for (int i = 0; i < 10; ++i) add_constant(sum, 1, s, pool);
  });
  const std::size_t held = pool.stats().used;
  CHECK(held >= n * sizeof(int));
  if (!hipbuf::checked()) CHECK(held < 2 * n * sizeof(int));
  ints outside(n, s, pool);
  hipbuf::fill_async(outside, 7, s);
  step.launch(s);
  CHECK(outside.to_host() == std::vector(n, 7));
  outside.reset();
  step.launch(s);
  step = {};
  CHECK(sum_is(20));
  s.synchronize();
  pool.trim();
  CHECK(pool.stats().used == 0);
}

TEST_CASE_METHOD(fixture, "a buffer made inside may outlive the function, its pool, or the graph") {
  ints kept;
  std::optional<hipbuf::memory_pool> own(std::in_place);
  graph step = capture(s, [&] {
    kept = ints(n, s, *own);
    hipbuf::fill_async(kept, 4, s);
    hipbuf::launch(add, {1, 64}, s, kept, sum);
  });
  own.reset();
  step.launch(s);
  SECTION("the graph goes first") { step = {}; }
  CHECK(kept.to_host() == std::vector(n, 4));
  kept.reset();
  if (step) step.launch(s);
  CHECK(sum_is(step ? 8 : 4));
}

TEST_CASE_METHOD(fixture, "a graph over an outside buffer that was freed or resized is refused") {
  ints term = GENERATE(true, false) ? ints(n, s) : ints(n);
  hipbuf::fill(term, 1);
  const int way = GENERATE(0, 1, 2);
  const graph step = capture(s, [&] {
    if (way == 0) hipbuf::launch(add, {1, 64}, s, term, sum);
    if (way == 1) hipbuf::launch(count_held, {1, 1}, s, holder{term});
    if (way == 2) term.used_on(s);
  });
  ints moved = std::move(term);
  step.launch(s);
  SECTION("freed") { moved.reset(); }
  SECTION("resized") { moved.resize(n / 2); }
  const ints successor(n, s);
  CHECK_REFUSED(hazard_error, "freed or resized", step.launch(s));
  CHECK(sum_is(way == 0 ? 1 : 0));
}

TEST_CASE_METHOD(fixture, "a pool does not reuse an outside buffer under a launch that is queued", "[long-waits]") {
  const stream other = non_blocking();
  ints term(n, s, pool);
  hipbuf::fill(term, 1, s);
  const graph step = capture(s, [&] { hipbuf::launch(add, {1, 64}, s, term, sum); });
  step.launch(other);
  other.synchronize();
  testing::gate busy(other);
  step.launch(other);
  CHECK(busy.never_waited());
  term.reset();
  ints next(n, s, pool);
  hipbuf::fill_async(next, 100, s);
  busy.open_soon();
  s.synchronize();
  CHECK(sum_is(2));
}

TEST_CASE_METHOD(fixture, "streams that wait for the captured one join its graph, and are joined again at the end",
                 "[long-waits]") {
  const stream side = non_blocking();
  ints second = to_device(std::vector(n, 0));
  const bool joins = GENERATE(true, false);
  const graph step = capture(s, [&] {
    add_constant(sum, 1, s, pool);
    side.wait(s);
    add_constant(second, 10, side, pool);
    add_constant(sum, 1, s, pool);
    if (!joins) return;
    s.wait(side);
    hipbuf::launch(add, {1, 64}, s, second, sum);
  });
  step.launch(s);
  step.launch(s);
  CHECK(second.to_host(s) == std::vector(n, 20));
  CHECK(sum_is(joins ? 34 : 4));
  CHECK(side.is_done());
}

TEST_CASE_METHOD(fixture, "a branch with only raw work is joined too", "[long-waits]") {
  const stream side = non_blocking();
  const bool by_event = GENERATE(true, false);
  const graph step = capture(s, [&] {
    by_event ? side.wait(s.record()) : side.wait(s);
    hipbuf::check(hipMemsetAsync(sum.data(), 0xFF, sum.size_bytes(), side.native()));
  });
  step.launch(s);
  CHECK(sum.to_host(s) == std::vector(n, -1));
}

TEST_CASE_METHOD(fixture, "a block that is freed on a branch is not reused beside that branch's work") {
  const stream side = non_blocking();
  (void)capture(s, [&] {
    void* const first = pool.allocate(s, n);
    side.wait(s);
    hipbuf::check(hipMemsetAsync(first, 0, n, side.native()));
    pool.deallocate(side, first);
    CHECK(hipbuf::device_buffer<char>(n, s, pool).data() != first);
  });
}

TEST_CASE_METHOD(fixture, "a graph keeps its batches and run-time kernels") {
  const testing::scoped_variable no_disk("HIPBUF_CACHE_DIR", "off");
  hipbuf::pinned_buffer<int> ends(2);
  const graph step = capture(s, [&] {
    const auto count = hipbuf::program::from_source("__global__ void count(int* p) { p[threadIdx.x] += threadIdx.x; }")
                           .kernel("count");
    hipbuf::launch(count, {1, n}, s, sum);
    hipbuf::copy_batch batch;
    batch.add(sum.subspan(1, 1), ends.first(1)).add(sum.last(1), ends.last(1));
    hipbuf::copy_async(batch, s);
  });
  hipbuf::shutdown();
  step.launch(s);
  step.launch(s);
  s.synchronize();
  CHECK(testing::as_vector(ends) == std::vector{2, 126});
}

TEST_CASE_METHOD(fixture, "a bad index in a graph is thrown by the next wait for the stream that it was launched on") {
  ints indices = to_device(std::vector{0}), packed(1);
  const graph step = capture(s, [&] { hipbuf::gather_async(sum, indices, packed, s); });
  const stream other = non_blocking();
  step.launch(other);
  CHECK_NOTHROW(other.synchronize());
  hipbuf::fill(indices, 64);
  for (int i = 0; i < 2; ++i) {
    step.launch(other);
    CHECK_REFUSED(hipbuf::bounds_error, "index 64 at position 0", other.synchronize());
  }
}

TEST_CASE_METHOD(fixture, "if the function throws, the capture ends, nothing is held and the streams are usable") {
  const stream side = non_blocking();
  const auto failing = [&](auto fail) {
    return capture(s, [&] {
      side.wait(s);
      add_constant(sum, 1, side, pool);
      fail();
    });
  };
  CHECK_REFUSED(std::domain_error, "mine", failing([] { throw std::domain_error("mine"); }));
  CHECK_REFUSED(usage_error, "captured", failing([&] { s.synchronize(); }));
  CHECK_REFUSED(usage_error, "captured", failing([&] { (void)capture(s, [] {}); }));
  CHECK_REFUSED(usage_error, "captured", failing([&] { (void)sum.to_host(side); }));
  CHECK_REFUSED(std::domain_error, "mine", failing([&] {
                  const stream local = non_blocking();
                  local.wait(side);
                  hipbuf::fill_async(sum, 9, local);
                  throw std::domain_error("mine");
                }));
  side.synchronize();
  pool.trim();
  CHECK(pool.stats().used == 0);
  add_constant(sum, 5, side, pool);
  CHECK(sum_is(5));
}

TEST_CASE_METHOD(fixture, "growth and pooled copies work inside") {
  const graph step = capture(s, [&] {
    ints grown(1, s, pool);
    hipbuf::fill_async(grown, 3, s);
    grown.resize_async(n, s);
    hipbuf::fill_async(grown.last(n - 1), 3, s);
    const ints twin = grown.clone_async(s);
    hipbuf::launch(add, {1, 64}, s, twin, sum);
  });
  step.launch(s);
  step.launch(s);
  CHECK(sum_is(6));
  ints outside(n, s, pool);
  CHECK_REFUSED(usage_error, "reserve first", capture(s, [&] { outside.resize_async(2 * n, s); }));
}

TEST_CASE_METHOD(fixture, "a graph outlives its stream, and threads may launch it together", "[long-waits]") {
  graph step;
  {
    const stream brief = non_blocking();
    step = capture(brief, [&] { add_constant(sum, 1, brief, pool); });
  }
  const auto launch_some = [&] {
    const stream own = non_blocking();
    for (int i = 0; i < 5; ++i) step.launch(own);
  };
  std::thread other(launch_some);
  launch_some();
  other.join();
  CHECK(sum_is(10));
}

TEST_CASE_METHOD(fixture, "an empty function gives a graph, and what cannot be captured or launched is refused") {
  const graph nothing = capture(s, [] {});
  nothing.launch(s);
  s.synchronize();
  CHECK_REFUSED(usage_error, "graph is empty", graph().launch(s));
  CHECK_REFUSED(usage_error, "null stream", capture(hipbuf::stream_ref(nullptr, s.device()), [] {}));
  CHECK_REFUSED(usage_error, "captured", capture(s, [&] { nothing.launch(s); }));
}

}  // namespace graph_test
