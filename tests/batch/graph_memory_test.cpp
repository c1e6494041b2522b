// The buffers that a capture makes or names, together with everything else that can be done to a buffer.
#include "support/resources.hpp"

namespace graph_memory_test {

using hipbuf::capture;
using hipbuf::graph;
using hipbuf::hazard_error;
using hipbuf::stream;
using hipbuf::usage_error;
using ints = hipbuf::device_buffer<int>;

TEST_CASE("a call with no stream is refused where it would run ahead of captured work") {
  const stream s = testing::non_blocking();
  ints inner;
  ints outer = hipbuf::to_device(std::vector{0});
  const graph step = capture(s, [&] {
    inner = ints(1, s);
    hipbuf::fill_async(inner, 1, s);
    hipbuf::fill_async(outer, 2, s);
    CHECK_THROWS_AS(inner.resize(1000), usage_error);
    CHECK_THROWS_AS(outer.element(0), usage_error);
    CHECK_THROWS_AS(hipbuf::fill(outer, 3), usage_error);
  });
  step.launch(s);
  CHECK((inner.element(0) == 1 && outer.element(0) == 2));
}

TEST_CASE("a graph is refused once a buffer that it made has moved") {
  const stream s;
  ints inner;
  const graph step = capture(s, [&] {
    inner = ints(4, s);
    hipbuf::fill_async(inner, 1, s);
  });
  step.launch(s);
  inner.resize(1000);
  CHECK(inner.first(4).to_host() == std::vector(4, 1));
  CHECK_THROWS_AS(step.launch(s), hazard_error);
}

TEST_CASE("a buffer that is resized within its capacity during a capture stays the graph's") {
  const stream made_on;
  const stream s;
  ints buffer = hipbuf::to_device_async(std::vector{1}, made_on);
  buffer.reserve(8);
  made_on.synchronize();
  const graph step = capture(s, [&] {
    buffer.resize_async(3, s);
    hipbuf::fill_async(buffer, 2, s);
  });
  step.launch(s);
  CHECK(buffer.to_host() == std::vector(3, 2));
}

TEST_CASE("a buffer that a capture made is refused to streams outside it") {
  const stream s;
  const stream side = testing::non_blocking();
  const std::vector<int> table(4, 42);
  (void)capture(s, [&] {
    ints inner(4, s);
    CHECK_THROWS_AS(hipbuf::copy(table, inner, side), usage_error);
  });
}

TEST_CASE("temporaries of any size and source share their memory, as they do without a graph", "[long-waits]") {
  constexpr std::size_t n = 10'000;
  const stream s;
  hipbuf::memory_pool pool({.limit = 5 * n * sizeof(int) / 2});
  const hipbuf::resource shared(pool);
  const bool through_resource = GENERATE(false, true);
  const std::size_t growth = GENERATE(0, 300);
  ints results(8);
  const auto work = [&] {
    for (int i = 0; i < 8; ++i) {
      const std::size_t size = n + growth * static_cast<std::size_t>(i);
      ints temporary = through_resource ? ints(size, s, shared) : ints(size, s, pool);
      hipbuf::fill_async(temporary.last(1), i, s);
      hipbuf::copy_async(temporary.last(1), results.subspan(i, 1), s);
    }
  };
  work();
  hipbuf::fill(results, -1);
  capture(s, work).launch(s);
  CHECK(results.to_host() == testing::counting(8));
}

TEST_CASE("branches may wait for each other in any pattern", "[long-waits]") {
  const stream s;
  const hipbuf::stream_set branches(3);
  ints values = hipbuf::to_device(std::vector(8, 0));
  const bool by_events = GENERATE(false, true);
  const graph step = capture(s, [&] {
    hipbuf::fill_async(values.first(1), 5, s);
    hipbuf::stream_ref last = s;
    std::size_t done = 0;
    for (const std::size_t next : {0, 1, 0, 1, 2, 0, 0}) {
      by_events ? branches[next].wait(last.record()) : branches[next].wait(last);
      last = branches[next];
      hipbuf::copy_async(values.subspan(done, 1), values.subspan(done + 1, 1), last);
      ++done;
    }
  });
  step.launch(s);
  CHECK(values.to_host() == std::vector(8, 5));
}

TEST_CASE("streams are usable after raw HIP has spoiled their capture") {
  const stream s;
  const stream branch;
  ints values(2);
  const auto spoil = [&] {
    branch.wait(s);
    hipbuf::fill_async(values, 9, branch);
    hipbuf::check(hipStreamSynchronize(s.native()));
  };
  CHECK_THROWS_AS(capture(s, spoil), hipbuf::hip_error);
  hipbuf::fill(values.first(1), 1, s);
  hipbuf::fill(values.last(1), 2, branch);
  CHECK(values.to_host() == std::vector{1, 2});
  capture(s, [&] { hipbuf::fill_async(values, 3, s); }).launch(s);
  CHECK(values.to_host() == std::vector{3, 3});
}

}  // namespace graph_memory_test
