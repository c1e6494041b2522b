// The calls that batches, gathers and graphs make, on several devices and when one fails.
#include "support/simulated.hpp"

namespace batch_calls_test {

namespace sim = hipbuf::sim;
using hipbuf::device;
using testing::counting;
using ints = hipbuf::device_buffer<int>;

TEST_CASE("a batch of many sections is one launch, and no copy") {
  const hipbuf::stream s;
  ints field = hipbuf::to_device(counting(10'000)), packed(10'000);
  hipbuf::copy_batch batch;
  for (std::size_t i = 0; i < 100; ++i)
    batch.add(field.view(100, 100).slice(hipbuf::whole, i), packed.subspan(100 * i, 100));
  hipbuf::copy(batch, s);
  CHECK(testing::calls_in([&] { hipbuf::copy_async(batch, s); }, "hipLaunchKernel") == 1);
  CHECK(testing::calls_in([&] { hipbuf::copy_async(batch, s); }) < 10);
  CHECK(packed.element(102) == 201);
}

TEST_CASE("a batch spans devices, from a stream of any") {
  const hipbuf::stream s(device(GENERATE(0, 1, 5)));
  ints a(8, device(0)), b(8, device(1)), c(4, device(1)), d(8, device(4));
  hipbuf::copy(counting(8), a);
  hipbuf::copy(counting(8, 10), b);
  hipbuf::copy_batch batch;
  batch.add(a, d).add(b.view(8).slice(hipbuf::range{0, 8, 2}), c);
  hipbuf::copy_async(batch, s);
  s.synchronize();
  CHECK(d.to_host() == counting(8));
  CHECK(c.to_host() == std::vector{10, 12, 14, 16});
  CHECK(device::current() == device(0));
}

TEST_CASE("gathers and graphs work on a device that is not current, and refuse another's") {
  const hipbuf::stream here(device(0)), there(device(5));
  ints values(4, device(5)), indices(1, device(5)), packed(1, device(5)), far(1, device(0));
  hipbuf::copy(counting(4, 10), values);
  hipbuf::fill(indices, 2);
  const hipbuf::graph step = hipbuf::capture(there, [&] { hipbuf::gather_async(values, indices, packed, there); });
  step.launch(there);
  CHECK(packed.element(0) == 12);
  CHECK_REFUSED(hipbuf::usage_error, "captured on device 5", step.launch(here));
  CHECK_REFUSED(hipbuf::usage_error, "are on device 0", hipbuf::gather(values, indices, far, there));
  CHECK(device::current() == device(0));
}

TEST_CASE("graphs that come and go leave nothing behind") {
  const hipbuf::stream s;
  const testing::foreign_stream foreign;
  ints values = hipbuf::to_device(counting(4)), packed(4);
  const auto one_graph = [&](const hipbuf::stream_ref& on) {
    hipbuf::capture(s, [&] { hipbuf::gather_async(values, values, packed, s); }).launch(on);
  };
  one_graph(foreign.ref());
  const sim::resources before = sim::live();
  for (int i = 0; i < 10; ++i) one_graph(i % 2 == 0 ? hipbuf::stream_ref(s) : foreign.ref());
  CHECK(sim::live().pinned_allocations == before.pinned_allocations);
  CHECK(sim::live().streams == before.streams);
}

TEST_CASE("graphs on foreign streams do not wait for each other") {
  const hipbuf::stream s = testing::non_blocking();
  const testing::foreign_stream a, b;
  hipbuf::pinned_buffer<int> from_a(1), from_b(1);
  const ints one = hipbuf::to_device(std::vector{1});
  from_a[0] = from_b[0] = 0;
  const auto download_to = [&](auto& host) {
    return hipbuf::capture(s, [&] {
      hipbuf::check(hipMemcpyAsync(host.data(), one.data(), sizeof(int), hipMemcpyDeviceToHost, s.native()));
    });
  };
  const hipbuf::graph first = download_to(from_a), second = download_to(from_b);
  first.launch(a.ref());
  second.launch(b.ref());
  second.launch(b.ref());
  b.ref().synchronize();
  CHECK((from_a[0] == 0 && from_b[0] == 1));  // the simulator runs only what a wait depends on
}

TEST_CASE("whichever call fails on the way to a graph, it throws, and nothing is left") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const testing::reported_errors quiet;
  const sim::resources before = testing::live_without_caches();
  std::size_t thrown = 0;
  for (std::size_t n = 1, injected = 1; injected != 0; ++n) {
    {
      const hipbuf::stream s = testing::non_blocking();
      hipbuf::memory_pool pool;
      ints values = hipbuf::to_device(counting(4)), indices = hipbuf::to_device(std::vector{3, 2}), result(2);
      const auto run = [&] {
        hipbuf::capture(s, [&] {
          ints packed(2, s, pool);
          hipbuf::gather_async(values, indices, packed, s);
          hipbuf::copy_async(hipbuf::copy_batch().add(packed, result), s);
        }).launch(s);
      };
      sim::fail_call(n);
      thrown += testing::message_of<hipbuf::hip_error>(run) ? 1U : 0U;
      sim::stop_failing();
      injected = sim::failed_call().size();
      CAPTURE(n, sim::failed_call());
      run();
      REQUIRE(result.to_host(s) == std::vector{3, 2});
    }
    CAPTURE(n, sim::failed_call());
    REQUIRE(testing::live_without_caches() == before);
  }
  CHECK(thrown > 10);
}

TEST_CASE("a batch finds out in each run how a plain host range is pinned") {
  const hipbuf::stream s = testing::non_blocking();
  const std::size_t part = GENERATE(64, 16);
  ints values = hipbuf::to_device(counting(64));
  std::vector<int> host(64);
  hipbuf::copy_batch batch;
  const auto works = [&] {
    host.assign(64, -1);
    hipbuf::copy(batch, s);
    return host == counting(64);
  };
  hipbuf::check(hipHostRegister(host.data(), part * sizeof(int), hipHostRegisterMapped));
  batch.add(values, host);
  CHECK(works());
  hipbuf::check(hipHostUnregister(host.data()));
  CHECK(works());

  batch.clear();
  batch.add(host, values);
  const std::span<int> piece(host.data(), part);
  hipbuf::pinned_region region(piece);
  const ints sevens = hipbuf::to_device(std::vector(part, 7));
  hipbuf::copy_async(sevens, region, s);
  hipbuf::copy(batch);
  CHECK(values.element(part - 1) == 7);
}

}  // namespace batch_calls_test
