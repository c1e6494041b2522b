// Several devices, wherever there are two or more.
#include <thread>

#include "support/devices.hpp"
#include "support/gate.hpp"
#include "support/resources.hpp"

namespace devices_test {

using hipbuf::device;
using hipbuf::device_buffer;
using hipbuf::stream;
using hipbuf::usage_error;
using testing::counting;
using testing::device_at;
using testing::work_on;
using ints = std::vector<int>;

/// With fewer than eight, the numbers wrap round.
device gpu(int number) { return device::for_rank(number); }

__global__ void increment(hipbuf::device_span<int> values) {
  for (const std::size_t i : hipbuf::grid_stride(values.size())) ++values[i];
}

__global__ void increment_first(int* value) { ++*value; }

TEST_CASE("objects work whichever device is current, and leave it current") {
  SKIP_IF(device::count() < 2, "there is one device");
  const hipbuf::device_guard guard(gpu(1));
  for (const int id : {0, 1, 6}) {
    CHECK(work_on(gpu(id)));
    CHECK(device::current().id() == gpu(1).id());
  }
}

TEST_CASE("objects are made on the current device unless one is named") {
  SKIP_IF(device::count() < 2, "there is one device");
  const hipbuf::device_guard guard(gpu(2));
  const device_buffer<int> buffer(1);
  CHECK((buffer.device().id() == gpu(2).id() && device_at(buffer.data()) == gpu(2).id()));
  CHECK((stream().device().id() == gpu(2).id() && hipbuf::stream_set(1)[0].device().id() == gpu(2).id()));
  CHECK(device_at(hipbuf::to_device(ints{1}).data()) == gpu(2).id());
  CHECK(device_at(hipbuf::to_device(ints{1}, stream(gpu(3))).data()) == gpu(3).id());
}

TEST_CASE("a buffer keeps its device while it is empty, and takes another's when assigned") {
  SKIP_IF(device::count() < 2, "there is one device");
  device_buffer<int> buffer(0, gpu(4));
  buffer.resize(1);
  CHECK(device_at(buffer.data()) == gpu(4).id());
  buffer.reset();
  buffer.resize(2, stream(gpu(5)));
  CHECK(device_at(buffer.data()) == gpu(4).id());
  buffer = device_buffer<int>(1, gpu(6));
  CHECK((buffer.device().id() == gpu(6).id() && device_at(buffer.clone().data()) == gpu(6).id()));
}

TEST_CASE("a buffer with no device yet grows on the device of the stream that it is given") {
  SKIP_IF(device::count() < 2, "there is one device");
  device_buffer<int> buffer;
  buffer.resize(1, stream(gpu(4)));
  CHECK((buffer.device().id() == gpu(4).id() && device_at(buffer.data()) == gpu(4).id()));
}

TEST_CASE("guards nest, and go back whatever was made current inside") {
  SKIP_IF(device::count() < 2, "there is one device");
  {
    const hipbuf::device_guard outer(gpu(1));
    {
      const hipbuf::device_guard inner(gpu(1));
      gpu(7).make_current();
    }
    CHECK(device::current().id() == gpu(1).id());
  }
  CHECK(device::current().id() == 0);
}

TEST_CASE("a copy between devices works, peers or not, in the order of a stream on any device", "[long-waits]") {
  SKIP_IF(device::count() < 2, "there is one device");
  for (const int to : {2, 4}) {
    for (const int on : {1, to, 7}) {
      const stream s(gpu(on), {.non_blocking = true});
      auto source = hipbuf::to_device(ints(4, 0), gpu(1));
      auto target = hipbuf::to_device(ints(4, 0), gpu(to));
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
  SKIP_IF(device::count() < 2, "there is one device");
  const stream on_source(gpu(1));
  const stream on_target(gpu(4));
  auto source = hipbuf::to_device(ints(4, 0), on_source);
  auto target = hipbuf::to_device(ints(4, 0), on_target);
  hipbuf::launch(increment, {1, 1}, on_source, source);
  hipbuf::fill_async(target, 9, on_target);
  hipbuf::copy(source, target);
  CHECK(target.to_host(on_target) == ints(4, 1));
}

TEST_CASE("freeing memory waits for its users on other devices") {
  SKIP_IF(device::count() < 2, "there is one device");
  const stream s(gpu(1));
  device_buffer<int> target(4, gpu(1));
  hipbuf::copy_async(hipbuf::to_device(counting(4), gpu(4)), target, s);
  CHECK(target.to_host() == counting(4));
}

TEST_CASE("launch refuses another device's memory unless peer access is on") {
  SKIP_IF(device::count() < 2, "there is one device");
  const device near{1};
  const device far{0};
  const stream s(near);
  auto values = hipbuf::to_device(ints{0}, far);
  const auto check_refused = [&] {
    const char* const message = "argument 1 of the kernel is memory of device 0, and the stream is on device 1";
    CHECK_REFUSED(usage_error, message, hipbuf::launch(increment, {1, 1}, s, values));
    CHECK_REFUSED(usage_error, message, hipbuf::launch(increment_first, {1, 1}, s, values.data()));
    CHECK_REFUSED(usage_error, message, hipbuf::launch(increment, {1, 1}, s, hipbuf::device_span(values.data(), 1)));
  };
  check_refused();

  SKIP_IF(!near.can_access_peer(far), "the devices are not peers");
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
  SKIP_IF(device::count() < 2, "there is one device");
  const stream s(gpu(6));
  hipbuf::managed_buffer<int> values(1, gpu(1));
  values[0] = 1;
  hipbuf::launch(increment, {1, 1}, s, values);
  CHECK(values.to_host() == ints{2});
}

TEST_CASE("an event moves between devices, and orders streams of different ones") {
  SKIP_IF(device::count() < 2, "there is one device");
  const stream first(gpu(1));
  const stream second(gpu(4));
  auto values = hipbuf::to_device(ints{0}, second);
  hipbuf::event e = first.record();
  hipbuf::launch(increment, {1, 1}, second, values);
  e.record(second);
  CHECK(e.device().id() == gpu(4).id());
  first.wait(e);
  CHECK(values.to_host(first) == ints{1});
}

TEST_CASE("what is tied to one device refuses another") {
  SKIP_IF(device::count() < 2, "there is one device");
  const stream first(gpu(1));
  const stream second(gpu(0));
  const hipbuf::event owner(gpu(1));
  hipbuf::event borrowed(owner.native(), gpu(1));
  hipbuf::timer t;
  t.start(first);
  CHECK_REFUSED(usage_error, "started on device 1 and stopped on device 0", t.stop(second));
  CHECK_REFUSED(usage_error, "a borrowed event of device 1", borrowed.record(second));
  CHECK_REFUSED(usage_error, "is on device 1, not device 0", hipbuf::stream_ref(first.native(), gpu(0)));
  CHECK(hipbuf::stream_ref(nullptr, gpu(1)) != hipbuf::stream_ref(nullptr, gpu(2)));
}

TEST_CASE("peers reach the memory of a pool of any backing, from before and after access was enabled") {
  SKIP_IF(device::count() < 2 || !gpu(1).can_access_peer(gpu(0)), "there are no peers");
  using hipbuf::pool_backing;
  const pool_backing backing = GENERATE(pool_backing::malloc, pool_backing::malloc_async, pool_backing::virtual_memory);
  SKIP_IF(!testing::has_backing(backing), "the runtime lacks this backing");
  // No device is ever turned away again, so each backing has a pair of its own where there are enough.
  const device home = device::count() >= 8 ? gpu(4 + static_cast<int>(backing)) : gpu(0);
  const device guest = device::count() >= 8 ? gpu(7) : gpu(1);
  SKIP_IF(!guest.can_access_peer(home), "the devices are not peers");
  const stream there(home);
  const stream s(guest);
  hipbuf::memory_pool pool(home, {.backing = backing});
  device_buffer<int> before = hipbuf::to_device_async(ints{1}, there, pool);
  guest.enable_peer_access(home);
  device_buffer<int> after(2 << 20, there, pool);
  hipbuf::copy(ints{2}, after.last(1), there);
  device_buffer<int> found(2, guest);
  for (const int i : {0, 1}) {
    const auto value = i == 0 ? before.span() : after.last(1);
    hipbuf::launch(increment, {1, 1}, s, value);
    hipbuf::declare_write(found.subspan(i, 1), s);
    hipbuf::check(hipMemcpyPeerAsync(found.data() + i, guest.id(), value.data(), home.id(), sizeof(int), s.native()));
  }
  CHECK(found.to_host(s) == ints{2, 3});
  guest.disable_peer_access(home);
}

TEST_CASE("a pool's mapped memory is copied to another device with no peer access") {
  SKIP_IF(device::count() < 2, "there is one device");
  SKIP_IF(!testing::has_backing(hipbuf::pool_backing::virtual_memory), "the runtime has no virtual memory");
  const stream s(gpu(3));
  hipbuf::memory_pool pool(gpu(3), {.backing = hipbuf::pool_backing::virtual_memory});
  device_buffer<int> target(4, gpu(2));
  hipbuf::copy(hipbuf::to_device_async(counting(4), s, pool), target, s);
  CHECK(target.to_host() == counting(4));
}

TEST_CASE("a graph may use another device's memory on a branch", "[long-waits]") {
  SKIP_IF(device::count() < 2, "there is one device");
  const stream s(gpu(0));
  const stream branch(gpu(0));
  auto far = hipbuf::to_device(ints(4, 0), gpu(1));
  const hipbuf::graph step = hipbuf::capture(s, [&] {
    branch.wait(s);
    hipbuf::fill_async(far, 0x01010101, branch);
  });
  step.launch(s);
  CHECK(far.to_host() == ints(4, 0x01010101));
}

TEST_CASE("threads that have not chosen a device get the process's default") {
  SKIP_IF(device::count() < 2, "there is one device");
  const auto in_thread = [](auto first) {
    int id = -1;
    std::thread([&] {
      first();
      id = device_at(device_buffer<int>(1).data());
    }).join();
    return id;
  };
  gpu(1).make_default();
  CHECK(device::current().id() == 1);
  CHECK(in_thread([] {}) == 1);
  CHECK(in_thread([] { gpu(0).make_current(); }) == 0);
  CHECK(in_thread([] { const hipbuf::device_guard for_a_while(gpu(0)); }) == 1);
  CHECK(in_thread([] { (void)stream(gpu(0)); }) == 1);
  CHECK(in_thread([] { std::thread([] { gpu(0).make_default(); }).join(); }) == 0);
  CHECK(device::current().id() == 0);
}

}  // namespace devices_test
