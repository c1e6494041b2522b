// Each HIP call of each operation fails in turn.
#include <functional>
#include <memory>
#include <utility>

#include "support/simulated.hpp"

namespace failure_test {

namespace sim = hipbuf::sim;
using hipbuf::device;
using hipbuf::device_buffer;
using testing::counting;
using ints = std::vector<int>;

constexpr std::size_t n = 300;

__global__ void assign(hipbuf::device_span<const int> from, int* to) {
  for (const std::size_t i : hipbuf::grid_stride(from.size())) to[i] = from[i];
}

/// What the operations work on. None of it is on the current device, so that every switch is made, and can fail.
struct scene {
  device here{1};
  device there{5};
  hipbuf::stream s{here, {.non_blocking = true}};
  hipbuf::stream far_stream{there};
  testing::foreign_stream foreign;
  device_buffer<int> source = hipbuf::to_device(counting(n), s);
  device_buffer<int> target = hipbuf::to_device(ints(n), s);
  device_buffer<int> far = hipbuf::to_device(ints(n), there);
  hipbuf::pinned_buffer<int> pinned{n, here};
  ints host = ints(n);
  hipbuf::event e = s.record();
  hipbuf::timer t;
};

using action = std::function<void(scene&)>;
using outcome = std::function<bool(scene&)>;

/// After each failure the error is thrown or, from a destructor, reported. The scene is intact, the operation works
/// when it is tried again, and nothing leaks.
void fail_each_call(const char* name, const action& act, const outcome& done = nullptr) {
  const sim::resources empty = testing::live_without_caches();
  for (std::size_t call = 1;; ++call) {
    const testing::reported_errors reported;
    auto x = std::make_unique<scene>();
    const int* const address = x->source.data();
    const std::size_t bytes = sim::live().device_bytes;
    hipError_t thrown = hipSuccess;
    sim::fail_call(call, hipErrorIllegalAddress);
    try {
      act(*x);
    } catch (const hipbuf::hip_error& e) {
      thrown = e.code();
    }
    sim::stop_failing();
    const std::string failed(sim::failed_call());
    CAPTURE(name, call, failed, reported.text());

    CHECK(device::current().id() == 0);
    CHECK(hipGetLastError() == hipSuccess);
    if (thrown != hipSuccess) {
      CHECK(thrown == hipErrorIllegalAddress);
      CHECK((x->source.data() == address && x->source.to_host() == counting(n)));
      CHECK(sim::live().device_bytes == bytes);
      act(*x);
    } else {
      CHECK(testing::contains(reported.text(), "hipErrorIllegalAddress") == !failed.empty());
    }
    if (done) CHECK(done(*x));
    x.reset();
    CHECK(testing::live_without_caches() == empty);
    if (!failed.empty()) continue;
    CHECK(call > 1);
    return;
  }
}

bool in_target(scene& x) { return x.target.to_host() == counting(n); }
bool in_far(scene& x) { return x.far.to_host() == counting(n); }
bool in_pinned(scene& x) { return x.pinned.to_host() == counting(n); }
bool in_host(scene& x) { return x.host == counting(n); }

TEST_CASE("making and freeing owners survives the failure of any call") {
  fail_each_call("device", [](scene& x) { const device_buffer<int> b(n, x.here); });
  fail_each_call("current device", [](scene&) { const device_buffer<int> b(n); });
  fail_each_call("pinned", [](scene& x) { const hipbuf::pinned_buffer<int> b(n, x.here); });
  fail_each_call("managed", [](scene& x) { const hipbuf::managed_buffer<int> b(n, x.here); });
  fail_each_call("aligned", [](scene& x) { const device_buffer<testing::blob<1024, 1024>> b(2, x.here); });
  fail_each_call("to_device", [](scene& x) { x.target = hipbuf::to_device(counting(n), x.s); }, in_target);
  fail_each_call("clone", [](scene& x) { x.target = x.source.clone(); }, in_target);
  fail_each_call(
      "resize", [](scene& x) { x.source.resize(n + 1, x.s); },
      [](scene& x) { return x.source.first(n).to_host() == counting(n); });
  fail_each_call("reset", [](scene& x) { x.source.reset(); }, [](scene& x) { return x.source.empty(); });
}

TEST_CASE("pinned memory is not let go before its transfer, whichever call fails") {
  fail_each_call(
      "region",
      [](scene& x) {
        const hipbuf::pinned_region region(x.host);
        hipbuf::copy_async(x.source, x.host, x.s);
      },
      in_host);
  fail_each_call(
      "buffer",
      [](scene& x) {
        hipbuf::pinned_buffer<int> b(n, x.there);
        std::iota(b.begin(), b.end(), 0);
        hipbuf::copy_async(b, x.target, x.s);
      },
      in_target);
}

TEST_CASE("a copy survives the failure of any call") {
  fail_each_call("upload", [](scene& x) { x.target.copy_from(counting(n)); }, in_target);
  fail_each_call("download", [](scene& x) { x.host = x.source.to_host(x.s); }, in_host);
  fail_each_call("pageable async", [](scene& x) { hipbuf::copy_async(x.source, x.host, x.s); }, in_host);
  fail_each_call("pinned async", [](scene& x) { hipbuf::copy_async(x.source, x.pinned, x.s); }, in_pinned);
  fail_each_call("on the host", [](scene& x) { hipbuf::copy(counting(n), x.pinned, x.s); }, in_pinned);
  fail_each_call("on the device", [](scene& x) { hipbuf::copy(x.source, x.target); }, in_target);
  fail_each_call("between devices", [](scene& x) { hipbuf::copy(x.source, x.far); }, in_far);
  fail_each_call("another's stream", [](scene& x) { hipbuf::copy(x.source, x.host, x.far_stream); }, in_host);
  fail_each_call("foreign stream", [](scene& x) { hipbuf::copy_async(x.source, x.far, x.foreign.ref()); }, in_far);
  fail_each_call(
      "partly pinned",
      [](scene& x) {
        const hipbuf::pinned_region<int> region{std::span<int>(x.host).first(10)};
        hipbuf::copy(x.source, x.host);
      },
      in_host);
}

TEST_CASE("a fill or a launch survives the failure of any call") {
  const auto sevens = [](scene& x) { return x.target.to_host() == ints(n, 7); };
  fail_each_call("memset", [](scene& x) { hipbuf::fill(x.target, 7); }, sevens);
  fail_each_call("another's stream", [](scene& x) { hipbuf::fill_async(x.target, 7, x.far_stream); }, sevens);
  fail_each_call(
      "pinned", [](scene& x) { hipbuf::fill_async(x.pinned, 7, x.s); },
      [](scene& x) { return x.pinned.to_host() == ints(n, 7); });

  const auto fail_fill = [](auto value) {
    const auto part = [](scene& x) { return x.target.as<decltype(value)>(); };
    fail_each_call(
        "wide value", [&](scene& x) { hipbuf::fill(part(x), value, x.s); },
        [&](scene& x) { return hipbuf::to_device(part(x)).to_host() == std::vector(part(x).size(), value); });
  };
  fail_fill(testing::blob<12>::numbered(1));
  fail_fill(testing::blob<75>::numbered(1));

  fail_each_call(
      "launch", [](scene& x) { hipbuf::launch(assign, hipbuf::cover(n), x.s, x.source, x.target); }, in_target);
  fail_each_call("raw pointer", [](scene& x) { hipbuf::launch(assign, {1, 1}, x.s, x.source, x.target.data()); });
}

TEST_CASE("streams, events and timers survive the failure of any call") {
  fail_each_call("stream", [](scene& x) { const hipbuf::stream s(x.here); });
  fail_each_call("set", [](scene& x) { const hipbuf::stream_set set(3, x.here); });
  fail_each_call("borrow", [](scene& x) { (void)x.foreign.ref(); });
  fail_each_call("priorities", [](scene& x) { (void)hipbuf::stream::priority_range(x.here), (void)x.s.priority(); });
  fail_each_call("wait and poll", [](scene& x) { x.s.synchronize(), (void)x.s.is_done(); });
  fail_each_call("event", [](scene& x) { const hipbuf::event e(x.here); });
  fail_each_call("record", [](scene& x) { x.s.record().synchronize(), (void)x.e.is_done(); });
  fail_each_call(
      "record elsewhere", [](scene& x) { x.e.record(x.far_stream); }, [](scene& x) { return x.e.device() == x.there; });
  fail_each_call("wait for event", [](scene& x) { x.far_stream.wait(x.e); });
  fail_each_call("wait for stream", [](scene& x) { x.far_stream.wait(x.s); });
  fail_each_call("used_on", [](scene& x) { x.source.used_on(x.s); });
  fail_each_call("timer", [](scene& x) { x.t.start(x.s), x.t.stop(x.s), (void)x.t.seconds(); });

  const auto token = std::make_shared<int>(0);
  fail_each_call(
      "callback", [&](scene& x) { x.s.enqueue([token] { ++*token; }); },
      [&](scene& x) {
        x.s.synchronize();
        return std::exchange(*token, 0) == 1 && token.use_count() == 1;
      });
}

TEST_CASE("a destroyed stream's work is complete, whichever call fails") {
  fail_each_call(
      "destroy",
      [](scene& x) {
        const hipbuf::stream s(x.here, {.non_blocking = true});
        hipbuf::copy_async(x.source, x.target, s);
      },
      in_target);
}

TEST_CASE("questions to a device survive the failure of any call") {
  fail_each_call("names", [](scene& x) { (void)x.here.name(), (void)x.here.architecture(); });
  fail_each_call("numbers", [](scene& x) { (void)x.here.memory(), (void)x.here.compute_capability(); });
  fail_each_call("versions", [](scene&) { (void)hipbuf::driver_version(), (void)hipbuf::runtime_version(); });
  fail_each_call("guard", [](scene& x) { const hipbuf::device_guard guard(x.here); });
  fail_each_call("synchronize", [](scene& x) { x.here.synchronize(); });
  fail_each_call(
      "peer access", [](scene& x) { x.here.enable_peer_access(device{2}), x.here.disable_peer_access(device{2}); },
      [](scene& x) { return !x.here.has_peer_access(device{2}); });
}

TEST_CASE("exhaustion of any kind of memory is out_of_memory, and leaves nothing behind") {
  const sim::resources empty = testing::live_without_caches();
  for (const char* call : {"hipMalloc", "hipHostMalloc", "hipMallocManaged"}) sim::fail_all(call, hipErrorOutOfMemory);
  CHECK_REFUSED(hipbuf::out_of_memory, "out of memory on device 3: asked for 4.0 MiB",
                device_buffer<int>(1 << 20, device{3}));
  CHECK_REFUSED(hipbuf::out_of_memory, "out of pinned host memory", hipbuf::pinned_buffer<int>(1));
  CHECK_REFUSED(hipbuf::out_of_memory, "out of memory on device 0", hipbuf::managed_buffer<int>(1));
  sim::stop_failing();
  CHECK(sim::live() == empty);
}

TEST_CASE("a range whose middle others have pinned is refused as pinned already") {
  ints memory(100);
  hipbuf::check(hipHostRegister(&memory[40], sizeof(int), hipHostRegisterDefault));
  CHECK_REFUSED(hipbuf::usage_error, "pinned already", hipbuf::pinned_region(memory));
  CHECK(hipGetLastError() == hipSuccess);
  CHECK(hipHostUnregister(&memory[40]) == hipSuccess);
  CHECK(hipbuf::pinned_region(memory).size() == 100);
}

TEST_CASE("a destructor says nothing of a runtime that is unloading") {
  const testing::reported_errors reported;
  device_buffer<int> buffer(1);
  sim::fail_all("hipFree", hipErrorDeinitialized);
  buffer.reset();
  sim::stop_failing();
  CHECK((sim::failed_call() == "hipFree" && reported.text().empty()));
}

TEST_CASE("a callback is skipped and destroyed once its stream has failed") {
  const hipbuf::stream s;
  const auto runs = std::make_shared<int>(0);
  hipbuf::check(hipStreamAddCallback(
      s.native(), [](hipStream_t, hipError_t, void*) { throw std::runtime_error("a failure that a test asked for"); },
      nullptr, 0));
  s.enqueue([runs] { ++*runs; });
  CHECK_REFUSED(hipbuf::hip_error, "hipErrorLaunchFailure", s.synchronize());
  s.synchronize();
  CHECK((*runs == 0 && runs.use_count() == 1));
}

}  // namespace failure_test
