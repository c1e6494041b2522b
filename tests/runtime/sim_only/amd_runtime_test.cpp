// What AMD's runtime does differently from what its documentation leads one to expect.
#include <array>

#include "support/kernels.hpp"
#include "support/runtime_variant.hpp"
#include "support/simulated.hpp"

namespace amd_runtime_test {

namespace sim = hipbuf::sim;
using hipbuf::device;
using hipbuf::stream;
using hipbuf::usage_error;
using testing::counting;
using testing::scoped_variant;
using ints = hipbuf::device_buffer<int>;

__global__ void set(int* target, int value) { *target = value; }

/// Runs `action` during a capture of `s`, and then the graph.
template <class Action>
void capture_and_run(const stream& s, Action action) {
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  hipbuf::check(hipStreamBeginCapture(s.native(), hipStreamCaptureModeGlobal));
  CHECK_NOTHROW(action());
  hipbuf::check(hipStreamEndCapture(s.native(), &graph));
  hipbuf::check(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  hipbuf::check(hipGraphLaunch(executable, s.native()));
  hipbuf::check(hipGraphExecDestroy(executable));
  hipbuf::check(hipGraphDestroy(graph));
}

TEST_CASE("the library's own streams are not held up by those that share a hardware queue") {
  hipbuf::shutdown();
  const scoped_variant sharing({.hardware_queues = 4});
  const hipbuf::stream_set busy(4, {.non_blocking = true});
  bool ran = false;
  for (const stream& s : busy) s.enqueue([&] { ran = true; });
  const ints buffer(4);  // checked mode poisons it, and waits for that
  CHECK_FALSE(ran);
  busy.synchronize();
}

TEST_CASE("a pitched copy of more rows than a Radeon takes is cut up") {
  constexpr std::size_t rows = (1U << 20U) + 3;
  const testing::kernels none(false);
  const auto source = hipbuf::to_device(counting(2 * rows));
  ints column(rows);
  hipbuf::copy(source.view(rows, 2).slice(hipbuf::whole, 1), column.view(rows));
  std::vector<int> odd = counting(rows);
  for (int& each : odd) each = 2 * each + 1;
  CHECK((column.to_host() == odd));
}

TEST_CASE("a copy of three axes may end in a slice that its allocation holds only part of") {
  const testing::kernels none(false);
  constexpr std::size_t rows = 900;  // of the 1000 in a slice
  const auto source = hipbuf::to_device(std::vector<char>(std::size_t{1000 + rows} * 33, 7));
  hipbuf::device_buffer<char> packed(2 * rows * 32);
  const auto action = [&] { hipbuf::copy(source.view({2, rows, 32}, {33'000, 33, 1}), packed.view(2, rows, 32)); };
  CHECK(testing::calls_in(action, "hipMemcpy3DAsync") == 1);
  CHECK((packed.to_host() == std::vector<char>(packed.size(), 7)));
}

TEST_CASE("a copy between devices goes into the graph, also from a stream of a third") {
  const stream s(device(GENERATE(0, 1, 2)));
  const auto source = hipbuf::to_device(counting(4), device(0));
  auto target = hipbuf::to_device(std::vector(4, 0), device(1));
  ints unrelated(4, device(1));
  const stream elsewhere(device(3), {.non_blocking = true});
  capture_and_run(s, [&] {
    hipbuf::copy_async(source, target, s);
    hipbuf::fill(unrelated, 1, elsewhere);  // by way of a helper stream, which must not have joined the capture
  });
  CHECK(target.to_host(s) == counting(4));
}

TEST_CASE("a foreign stream may be destroyed once the pooled buffers that it used are freed") {
  const stream s;
  hipbuf::memory_pool pool;
  hipbuf::pinned_pool pinned;
  {
    const testing::foreign_stream foreign;
    ints own(4, s, pool);
    hipbuf::fill_async(own, 1, foreign.ref());
    (void)ints(4, foreign.ref(), pool);
    (void)hipbuf::pinned_buffer<int>(4, foreign.ref(), pinned);
  }
  const ints large(3 << 20, s, pool);
  CHECK_NOTHROW(pool.trim());
  CHECK_NOTHROW(pinned.trim());
  CHECK(pinned.stats().reserved == 0);
}

TEST_CASE("waits and pools work during a capture on releases whose waits ignore the relaxed mode") {
  const scoped_variant early({.waits_ignore_relaxed_mode = true});
  const stream s = testing::non_blocking();
  const stream other = testing::non_blocking();
  const stream third = testing::non_blocking();
  hipbuf::memory_pool pool;
  (void)ints(4, third, pool);
  capture_and_run(s, [&] {
    ints grown(4, other, pool);
    hipbuf::fill(grown, 3, other);
    other.record().synchronize();
    CHECK(grown.to_host(other) == std::vector(4, 3));
    CHECK_REFUSED(usage_error, "cannot poll", other.is_done());
    CHECK_REFUSED(usage_error, "cannot allocate managed memory", hipbuf::managed_buffer<int>(4));
    grown.reset();
    pool.trim();
  });
  CHECK(pool.stats().reserved == 0);
}

TEST_CASE("waiting for one device spoils no capture on another") {
  const stream s(device(1), {.non_blocking = GENERATE(false, true)});
  capture_and_run(s, [] { device(0).synchronize(); });
}

TEST_CASE("static and dynamic shared memory must fit together") {
  const scoped_variant declared({.static_shared_bytes = 48 << 10});
  const stream s;
  ints target(1);
  hipbuf::launch(set, {1, 1, 16 << 10}, s, target, 1);
  CHECK_REFUSED(hipbuf::bounds_error, "beside the kernel's own 49152",
                hipbuf::launch(set, {1, 1, (16 << 10) + 1}, s, target, 2));
  CHECK(target.to_host() == std::vector{1});
}

TEST_CASE("memory from outside HIP is taken to be on the stream's device, or else on the current one") {
  const hipbuf::device_guard guard(device(5));
  int* memory = nullptr;
  hipbuf::check(hipMalloc(&memory, sizeof(int)));
  {
    sim::detail::session state;
    sim::detail::find_allocation(state, memory)->outside_hip = true;
  }
  const hipbuf::device_span span(memory, 1);
  const stream s;
  std::array<int, 1> found{};
  sim::forget_touched();
  hipbuf::launch(set, {1, 1}, s, span, 7);
  hipbuf::copy(span, found);
  CHECK(found[0] == 7);
  device(2).make_current();
  hipbuf::fill(span, 8, s);
  hipbuf::copy(span, found, s);
  CHECK(found[0] == 8);
  CHECK_FALSE(sim::touched(0));
  hipbuf::check(hipFree(memory));
}

TEST_CASE("a copy between managed and pinned memory is only queued") {
  const testing::kernels present(GENERATE(true, false));
  const std::size_t skipped = GENERATE(0U, 1U);
  const stream s;
  hipbuf::pinned_buffer<char> first(64);
  hipbuf::pinned_buffer<char> last(64 - skipped);
  hipbuf::managed_buffer<char> a(64);
  hipbuf::managed_buffer<char> b(64);
  std::iota(first.begin(), first.end(), 0);
  const std::size_t waits = sim::host_waits();
  hipbuf::copy_async(first, a, s);
  hipbuf::copy_async(a, b, s);
  hipbuf::copy_async(b.subspan(skipped), last, s);
  if (!hipbuf::checked()) CHECK(sim::host_waits() == waits);
  s.synchronize();
  CHECK(testing::as_vector(last) == counting<char>(64 - skipped, static_cast<char>(skipped)));
}

TEST_CASE("a poll leaves the caller's last error where the runtime does") {
  const scoped_variant later({.forgets_not_ready = true});
  const stream s;
  const sim::hold busy(s.native());
  const hipbuf::event e = s.record();
  REQUIRE(hipSetDevice(-1) == hipErrorInvalidDevice);
  CHECK_FALSE((s.is_done() || e.is_done()));
  CHECK(hipGetLastError() == hipErrorInvalidDevice);
}

TEST_CASE("pageable and unmapped memory are copied right however the runtime describes them") {
  const scoped_variant answers({.pageable_is_unregistered = GENERATE(false, true), .registered_is_unmapped = true});
  std::vector<int> host = counting(8);
  ints target(4);
  const auto copy_evens = [&] { hipbuf::copy(hipbuf::view(host, 4, 2).slice(hipbuf::whole, 0), target.view(4)); };
  copy_evens();
  CHECK(target.to_host() == std::vector{0, 2, 4, 6});
  CHECK(hipGetLastError() == hipSuccess);

  host[6] = 9;
  const hipbuf::pinned_region region(host);
  CHECK(testing::calls_in(copy_evens, "hipLaunchKernel") == 0);
  CHECK(target.to_host() == std::vector{0, 2, 4, 9});
}

TEST_CASE("the simulator fails a capture whose branches have waited for each other by raw HIP") {
  const hipbuf::stream_set s(3);
  const auto wait = [&](std::size_t waiter, std::size_t awaited) {
    const hipbuf::event e = s[awaited].record();
    hipbuf::check(hipStreamWaitEvent(s[waiter].native(), e.native(), 0));
  };
  CHECK_THROWS_AS(hipbuf::capture(s[0], [&] { wait(1, 0), wait(2, 1), wait(1, 2); }), hipbuf::hip_error);
}

TEST_CASE("streams are usable after a spoiled capture, whose end resets none of them") {
  const scoped_variant rocm_7({.spoiled_captures_linger = true});
  const stream s;
  const stream branch;
  ints values(2);
  const int way = GENERATE(0, 1, 2);
  const auto work = [&] {
    branch.wait(s);
    hipbuf::fill_async(values, 9, branch);
    if (way == 2) return sim::fail_all("hipStreamUpdateCaptureDependencies", hipErrorUnknown);  // the join
    hipbuf::check(hipStreamSynchronize((way == 0 ? s : branch).native()));
  };
  CHECK_THROWS_AS(hipbuf::capture(s, work), hipbuf::hip_error);
  sim::stop_failing();
  hipbuf::fill(values.first(1), 1, s);
  hipbuf::fill(values.last(1), 2, branch);
  CHECK(values.to_host() == std::vector{1, 2});
}

TEST_CASE("what ROCm 7 refuses during any capture is left out, put off or refused by name") {
  const testing::reported_errors reported;
  const stream captured = testing::non_blocking();
  const stream s = testing::non_blocking();
  hipbuf::managed_buffer<int> managed(4);
  const hipbuf::pool_options options{.backing = hipbuf::pool_backing::malloc_async};
  const std::size_t pools = sim::live().pools;
  std::optional<hipbuf::memory_pool> old(std::in_place, options);
  (void)ints(4, s, *old);
  capture_and_run(captured, [&] {
    hipbuf::advise(managed, hipbuf::advice::read_mostly);
    CHECK_REFUSED(usage_error, "grain", hipbuf::advise(managed, hipbuf::advice::unset_coarse_grain));
    hipbuf::memory_pool fresh(options);
    CHECK_REFUSED(usage_error, "malloc_async", ints(4, s, fresh));
    old.reset();
  });
  s.synchronize();
  CHECK(sim::live().pools == pools);
  CHECK(reported.text().empty());
}

TEST_CASE("pages are unmapped together where the runtime takes that, since each call then waits") {
  const bool many = GENERATE(false, true);
  const scoped_variant rocm({.mapping_waits = !many, .unmaps_many = many});
  const stream s;
  hipbuf::memory_pool pool({.backing = hipbuf::pool_backing::virtual_memory});
  (void)ints(4 << 20, s, pool);
  const std::size_t pages = pool.stats().reserved / hipbuf::detail::mapping_bytes;
  CHECK(testing::calls_in([&] { pool.trim(); }, "hipMemUnmap") == (many ? 1 : pages));
}

TEST_CASE("where kernels can use malloc's memory, a device span of it is copied and filled in their order") {
  const stream s;
  std::vector<int> host(4, 0);
  const hipbuf::device_span<int> span(host.data(), 4);
  CHECK_REFUSED(usage_error, "is not device memory", hipbuf::fill(span, 1));
  sim::detail::session().m.pageable_access = 1;
  hipbuf::launch(set, {1, 1}, s, span, 7);
  hipbuf::fill(span.last(3), 1);
  CHECK(host == std::vector{7, 1, 1, 1});
  hipbuf::launch(set, {1, 1}, s, span, 8);
  CHECK(span.to_host() == std::vector{8, 1, 1, 1});
  ints buffer = hipbuf::to_device(counting(4));
  hipbuf::copy_async(buffer.first(2), span.view(2, 2).slice(hipbuf::whole, 1), s);
  hipbuf::copy(span, buffer);
  CHECK(buffer.to_host() == std::vector{8, 0, 1, 1});
  sim::detail::session().m.pageable_access = 0;
}

}  // namespace amd_runtime_test
