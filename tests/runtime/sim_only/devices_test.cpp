// Several devices. Of the simulator's eight, 0 to 3 can be peers, as can 4 to 7.
#include <list>
#include <thread>

#include "support/gate.hpp"
#include "support/simulated.hpp"

namespace devices_test {

using hipbuf::device;
using hipbuf::device_buffer;
using hipbuf::stream;
using hipbuf::usage_error;
using testing::counting;
using testing::device_at;
using ints = std::vector<int>;

__global__ void increment(hipbuf::device_span<int> values) {
  for (const std::size_t i : hipbuf::grid_stride(values.size())) ++values[i];
}

__global__ void increment_first(int* value) { ++*value; }

/// Uses much of the library on `d`, without making it current. True if every result is right.
bool work_on(device d) {
  const stream s(d, {.non_blocking = true});
  const hipbuf::stream_set set(2, d);
  hipbuf::timer t;
  hipbuf::pinned_buffer<int> pinned(4, d);
  hipbuf::managed_buffer<int> managed(4, d);
  auto buffer = hipbuf::to_device(counting(4), d);
  device_buffer<double> pooled(4, s);
  t.start(s);
  hipbuf::launch(increment, {1, 4}, s, buffer);
  hipbuf::fill_async(pooled, 0.1, s);
  hipbuf::copy_async(buffer, pinned, s);
  s.enqueue([] {});
  t.stop(s);
  set[0].wait(s.record());
  set[1].wait(set[0]);
  hipbuf::copy(pinned, managed, set[1]);
  buffer.resize(2);
  hipbuf::fill(pinned, 0);
  hipbuf::stream_ref(nullptr, d).synchronize();
  d.synchronize();
  return t.seconds() >= 0 && s.is_done() && d.memory().free > 0 && buffer.clone().to_host() == ints{1, 2} &&
         managed.to_host() == counting(4, 1) && pooled.to_host() == std::vector(4, 0.1) &&
         device_at(buffer.data()) == d.id();
}

TEST_CASE("objects work whichever device is current, and leave it current") {
  const hipbuf::device_guard guard(device{1});
  for (const int id : {0, 1, 6}) {
    CHECK(work_on(device(id)));
    CHECK(device::current().id() == 1);
  }
}

TEST_CASE("objects are made on the current device unless one is named") {
  const hipbuf::device_guard guard(device{2});
  const device_buffer<int> buffer(1);
  CHECK((buffer.device().id() == 2 && device_at(buffer.data()) == 2));
  CHECK((stream().device().id() == 2 && hipbuf::stream_set(1)[0].device().id() == 2));
  CHECK(device_at(hipbuf::to_device(ints{1}).data()) == 2);
  CHECK(device_at(hipbuf::to_device(ints{1}, stream(device{3})).data()) == 3);
}

TEST_CASE("a buffer keeps its device while it is empty, and takes another's when assigned") {
  device_buffer<int> buffer(0, device{4});
  buffer.resize(1);
  CHECK(device_at(buffer.data()) == 4);
  buffer.reset();
  buffer.resize(2, stream(device{5}));
  CHECK(device_at(buffer.data()) == 4);
  buffer = device_buffer<int>(1, device{6});
  CHECK((buffer.device().id() == 6 && device_at(buffer.clone().data()) == 6));
}

TEST_CASE("a buffer with no device yet grows on the device of the stream that it is given") {
  device_buffer<int> buffer;
  buffer.resize(1, stream(device{5}));
  CHECK((buffer.device().id() == 5 && device_at(buffer.data()) == 5));
}

TEST_CASE("a process that uses one device touches no other, from any thread") {
  hipbuf::shutdown();
  hipbuf::sim::forget_touched();
  bool right = false;
  std::thread([&] {
    right = work_on(device{3});
    hipbuf::shutdown();
  }).join();
  CHECK(right);
  for (int id = 0; id < device::count(); ++id) CHECK(hipbuf::sim::touched(id) == (id == 3));
}

TEST_CASE("unwinding frees another device's objects, and leaves the current device as it is") {
  const hipbuf::device_guard back(device{0});
  const testing::reported_errors reported;
  const hipbuf::sim::resources before = testing::live_without_caches();
  const auto work = [] {
    const stream s;
    device_buffer<int> buffer(4);
    device{1}.make_current();
    hipbuf::fill_async(buffer, 1, s);
    const hipbuf::event e = s.record();
    throw std::logic_error("unwind");
  };
  CHECK_THROWS_AS(work(), std::logic_error);
  CHECK(device::current().id() == 1);
  CHECK((testing::live_without_caches() == before && reported.text().empty()));
}

TEST_CASE("guards nest, and go back whatever was made current inside") {
  {
    const hipbuf::device_guard outer(device{1});
    {
      const hipbuf::device_guard inner(device{1});
      device{7}.make_current();
    }
    CHECK(device::current().id() == 1);
  }
  CHECK(device::current().id() == 0);
}

TEST_CASE("a copy between devices works, peers or not, in the order of a stream on any device") {
  for (const int to : {2, 5}) {
    for (const int on : {1, to, 7}) {
      const stream s(device(on), {.non_blocking = true});
      auto source = hipbuf::to_device(ints(4, 0), device{1});
      auto target = hipbuf::to_device(ints(4, 0), device(to));
      hipbuf::pinned_buffer<int> found(4);
      const testing::gate busy(s);
      hipbuf::fill_async(source, 3, s);
      hipbuf::copy_async(source, target, s);
      hipbuf::fill_async(source, 4, s);
      hipbuf::copy_async(target, found, s);
      CAPTURE(to, on);
      CHECK(busy.never_waited());
      s.synchronize();
      CHECK(testing::as_vector(found) == ints(4, 3));
    }
  }
}

TEST_CASE("a copy between devices with no stream comes after the work on both") {
  const stream on_source(device{1});
  const stream on_target(device{5});
  auto source = hipbuf::to_device(ints(4, 0), on_source);
  auto target = hipbuf::to_device(ints(4, 0), on_target);
  hipbuf::launch(increment, {1, 1}, on_source, source);
  hipbuf::fill_async(target, 9, on_target);
  hipbuf::copy(source, target);
  CHECK(target.to_host(on_target) == ints(4, 1));
}

TEST_CASE("freeing memory waits for its users on other devices") {
  const stream s(device{2});
  device_buffer<int> target(4, device{2});
  hipbuf::copy_async(hipbuf::to_device(counting(4), device{5}), target, s);
  CHECK(target.to_host() == counting(4));
}

TEST_CASE("launch refuses another device's memory unless peer access is on") {
  const device near{1};
  const device far{2};
  const stream s(near);
  auto values = hipbuf::to_device(ints{0}, far);
  const auto check_refused = [&] {
    const char* const message = "argument 1 of the kernel is memory of device 2, and the stream is on device 1";
    CHECK_REFUSED(usage_error, message, hipbuf::launch(increment, {1, 1}, s, values));
    CHECK_REFUSED(usage_error, message, hipbuf::launch(increment_first, {1, 1}, s, values.data()));
    CHECK_REFUSED(usage_error, message, hipbuf::launch(increment, {1, 1}, s, hipbuf::device_span(values.data(), 1)));
  };
  check_refused();

  near.enable_peer_access(far);
  near.enable_peer_access(far);
  CHECK((near.has_peer_access(far) && !far.has_peer_access(near)));
  hipbuf::launch(increment, {1, 1}, s, values);
  CHECK(values.to_host() == ints{1});

  near.disable_peer_access(far);
  near.disable_peer_access(far);
  check_refused();
  CHECK(values.to_host() == ints{1});
}

TEST_CASE("managed memory goes to a kernel on any device") {
  const stream s(device{6});
  hipbuf::managed_buffer<int> values(1, device{1});
  values[0] = 1;
  hipbuf::launch(increment, {1, 1}, s, values);
  CHECK(values.to_host() == ints{2});
}

TEST_CASE("peer access that the hardware lacks is refused") {
  CHECK((device{1}.can_access_peer(device{2}) && !device{1}.can_access_peer(device{5})));
  CHECK_REFUSED(usage_error, "device 1 cannot access the memory of device 5", device{1}.enable_peer_access(device{5}));
}

TEST_CASE("peer access is adopted from raw HIP, and comes back after a reset") {
  const hipbuf::device_guard guard(device{6});
  hipbuf::check(hipDeviceEnablePeerAccess(7, 0));
  device{6}.enable_peer_access(device{7});
  CHECK(hipGetLastError() == hipSuccess);

  hipbuf::shutdown();
  hipbuf::check(hipDeviceReset());
  CHECK(device{6}.has_peer_access(device{7}));
  CHECK(hipDeviceDisablePeerAccess(7) == hipSuccess);
  device{6}.disable_peer_access(device{7});
}

TEST_CASE("an event moves between devices, and orders streams of different ones") {
  const stream first(device{1});
  const stream second(device{5});
  auto values = hipbuf::to_device(ints{0}, second);
  hipbuf::event e = first.record();
  hipbuf::launch(increment, {1, 1}, second, values);
  e.record(second);
  CHECK(e.device().id() == 5);
  first.wait(e);
  CHECK(values.to_host(first) == ints{1});
}

TEST_CASE("what is tied to one device refuses another") {
  const stream first(device{1});
  const stream second(device{2});
  const hipbuf::event owner(device{1});
  hipbuf::event borrowed(owner.native(), device{1});
  hipbuf::timer t;
  t.start(first);
  CHECK_REFUSED(usage_error, "started on device 1 and stopped on device 2", t.stop(second));
  CHECK_REFUSED(usage_error, "a borrowed event of device 1", borrowed.record(second));
  CHECK_REFUSED(usage_error, "is on device 1, not device 2", hipbuf::stream_ref(first.native(), device{2}));
  CHECK(hipbuf::stream_ref(nullptr, device{1}) != hipbuf::stream_ref(nullptr, device{2}));
}

TEST_CASE("ranks are dealt to eight devices without overflow") {
  CHECK((device::for_rank(5).id() == 5 && device::for_rank(13).id() == 5 && device::for_rank(6, 3).id() == 1));
  CHECK(device::for_rank(SIZE_MAX, SIZE_MAX).id() == 6);
}

TEST_CASE("each launcher's local rank is read, an MPI's before a scheduler's, and none is an error") {
  const char* const by_rising_precedence[] = {
      "SLURM_LOCALID",   "FLUX_TASK_LOCAL_ID",        "PALS_LOCAL_RANKID",
      "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"};
  std::list<testing::scoped_variable> cleared;
  for (const char* name : by_rising_precedence) cleared.emplace_back(name, "");
  CHECK_REFUSED(usage_error, "there are 8 devices and no local rank", device::for_local_rank());

  std::list<testing::scoped_variable> set;
  int rank = 5;
  for (const char* name : by_rising_precedence) {
    set.emplace_back(name, std::to_string(++rank).c_str());
    CHECK(device::for_local_rank().id() == rank % 8);
  }
}

}  // namespace devices_test
