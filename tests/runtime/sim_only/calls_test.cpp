// Which HIP calls an operation makes, and which it does not.
#include "support/simulated.hpp"

namespace calls_test {

using hipbuf::bounds_error;
using hipbuf::device_buffer;
using testing::calls_in;
using ints = std::vector<int>;

__global__ void take(hipbuf::device_span<int> /*values*/, short /*n*/) {}

template <class Owner>
void use_empty(hipbuf::device d, const hipbuf::stream& s) {
  ints none;
  Owner unset;
  Owner placed(0, d);
  Owner owner(0);
  unset = owner.clone(s);
  owner.resize(0);
  owner.copy_from(none);
  owner.copy_to(placed, s);
  owner.used_on(s);
  none = owner.to_host();
  hipbuf::copy_async(owner, none, s);
  hipbuf::fill(owner, 1);
  hipbuf::fill_async(owner, 1, s);
  owner.reset();
}

TEST_CASE("empty buffers, copies, fills and launches call nothing") {
  const hipbuf::device d{1};
  const hipbuf::stream s(d);
  device_buffer<int> full(4, d);
  ints none;
  CHECK(calls_in([&] { use_empty<device_buffer<int>>(d, s); }) == 0);
  CHECK(calls_in([&] { use_empty<hipbuf::pinned_buffer<int>>(d, s); }) == 0);
  CHECK(calls_in([&] { use_empty<hipbuf::managed_buffer<int>>(d, s); }) == 0);
  CHECK(calls_in([&] { const device_buffer<int> pooled(0, s); }) == 0);
  CHECK(calls_in([&] { const hipbuf::pinned_region region(none); }) == 0);
  CHECK(calls_in([&] { (void)hipbuf::to_device(none), (void)hipbuf::to_device(none, s); }) == 0);
  CHECK(calls_in([&] { hipbuf::copy(none, full), hipbuf::fill(full.last(0), 1); }) == 0);
  CHECK(calls_in([&] { hipbuf::launch(take, hipbuf::cover(0), s, full, 0); }) == 0);
  CHECK(calls_in([&] { hipbuf::stream_set(0).synchronize(); }) == 0);
  CHECK(calls_in([&] { hipbuf::event().synchronize(), s.wait(hipbuf::event()); }) == 0);
}

TEST_CASE("a refused call queues and allocates nothing") {
  const hipbuf::stream s;
  device_buffer<int> buffer(4);
  (void)s.device().limits();
  CHECK(calls_in([&] {
          CHECK_THROWS_AS(device_buffer<int>(SIZE_MAX / 8 + 1), bounds_error);
          CHECK_THROWS_AS(device_buffer<int>(-1, s), bounds_error);
          CHECK_THROWS_AS(buffer.resize(SIZE_MAX), bounds_error);
          CHECK_THROWS_AS(buffer.resize(8, hipbuf::stream_ref()), hipbuf::usage_error);
          CHECK_THROWS_AS(hipbuf::copy(ints(5), buffer, s), bounds_error);
          CHECK_THROWS_AS(hipbuf::copy(buffer, buffer), bounds_error);
          CHECK_THROWS_AS(hipbuf::launch(take, {1, 5000}, s, buffer, 0), bounds_error);
          CHECK_THROWS_AS(hipbuf::launch(take, {1, 1}, s, buffer, 1 << 20), bounds_error);
        }) == 0);
}

TEST_CASE("moves and spans call nothing") {
  device_buffer<int> buffer(4);
  hipbuf::stream s;
  CHECK(calls_in([&] {
          auto other = std::move(buffer);
          buffer = std::move(other);
          auto other_stream = std::move(s);
          s = std::move(other_stream);
          (void)buffer.subspan(1).as_bytes(), (void)buffer.device(), (void)s.name();
        }) == 0);
}

TEST_CASE("the common operations add only a look at the current device to the raw call") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const hipbuf::stream s;
  device_buffer<int> buffer(1024);
  hipbuf::pinned_buffer<int> pinned(1024);
  (void)s.device().limits();
  const auto is_just = [](const char* name, const auto& action) {
    return calls_in(action, name) == 1 && calls_in(action, "hipGetDevice") == 1 && calls_in(action) == 2;
  };
  CHECK(is_just("hipMemcpyAsync", [&] { hipbuf::copy_async(pinned, buffer, s); }));
  CHECK(is_just("hipMemsetAsync", [&] { hipbuf::fill_async(buffer.as<double>(), 0, s); }));
  CHECK(is_just("hipMemsetD32Async", [&] { hipbuf::fill_async(buffer, 1, s); }));
  CHECK(is_just("hipLaunchKernel", [&] { hipbuf::fill_async(buffer.as<double>(), 0.1, s); }));
  CHECK(is_just("hipLaunchKernel", [&] { hipbuf::launch(take, {1, 1}, s, buffer, 0); }));
}

TEST_CASE("ordering one stream after another makes one event, once") {
  const hipbuf::stream first;
  const hipbuf::stream second;
  CHECK(calls_in([&] { first.wait(second), first.wait(second); }, "hipEventCreateWithFlags") == 1);
}

TEST_CASE("device memory that the host indexes is an error") {
  device_buffer<int> buffer(4);
  CHECK_REFUSED(hipbuf::usage_error, "indexed on the host", buffer.span()[0]);
}

}  // namespace calls_test
