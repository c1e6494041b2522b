// Choosing a device and asking about it. sim_only/devices_test.cpp has what needs several.
#include <cstdint>

#include "support/testing.hpp"

namespace device_test {

using hipbuf::bounds_error;
using hipbuf::device;

static_assert(!std::is_convertible_v<int, device> && !std::is_copy_constructible_v<hipbuf::device_guard>);

hipDeviceProp_t properties() {
  hipDeviceProp_t result{};
  hipbuf::check(hipGetDeviceProperties(&result, 0));
  return result;
}

std::array<std::size_t, 3> widened(const int (&v)[3]) {
  return {static_cast<std::size_t>(v[0]), static_cast<std::size_t>(v[1]), static_cast<std::size_t>(v[2])};
}

TEST_CASE("the devices are those that HIP counts, and no others") {
  int n = 0;
  hipbuf::check(hipGetDeviceCount(&n));
  REQUIRE(device::count() == n);
  CHECK(device(n - 1).id() == n - 1);
  CHECK(device(std::size_t{0}) == device{0});
  CHECK_REFUSED(bounds_error, "the process sees " + std::to_string(n), device(n));
  CHECK_REFUSED(bounds_error, "-1 is negative", device(-1));
  CHECK_REFUSED(bounds_error, "no device 4294967296", device(std::int64_t{1} << 32));
}

TEST_CASE("a guard makes its device current, and then the one before") {
  const device before = device::current();
  {
    const device last(device::count() - 1);
    const hipbuf::device_guard guard(last);
    CHECK(device::current() == last);
  }
  CHECK(device::current() == before);
  CHECK(hipbuf::to_device(testing::counting(2)).to_host() == testing::counting(2));
}

TEST_CASE("a device describes itself as HIP does") {
  const hipDeviceProp_t expected = properties();
  const device d{0};
  CHECK(d.name() == std::string(expected.name));
  CHECK((d.compute_capability() == hipbuf::version{expected.major, expected.minor}));
  CHECK(d.architecture().starts_with(hipbuf::platform() == "nvidia" ? "sm_" + std::to_string(expected.major) : "gfx"));

  const hipbuf::device_limits limits = d.limits();
  CHECK(static_cast<int>(limits.warp_size) == expected.warpSize);
  CHECK(static_cast<int>(limits.multiprocessors) == expected.multiProcessorCount);
  CHECK(static_cast<int>(limits.max_threads_per_block) == expected.maxThreadsPerBlock);
  CHECK(limits.shared_memory_per_block == expected.sharedMemPerBlock);
  CHECK(limits.max_block == widened(expected.maxThreadsDim));
  CHECK(limits.max_grid == widened(expected.maxGridSize));
}

TEST_CASE("memory that is allocated is not free") {
  const hipbuf::device_buffer<char> held(testing::sized_if_checked(64 << 20, 64 << 10), device{0});
  const hipbuf::memory_info memory = device{0}.memory();
  CHECK(memory.free > 0);
  CHECK(memory.free + held.size() <= memory.total);
}

TEST_CASE("versions are split into parts, and ordered by them") {
  using hipbuf::version;
  for (const version v : {hipbuf::driver_version(), hipbuf::runtime_version()}) {
    CHECK((v >= version{5, 0} && v < version{100, 0} && v.minor < 100));
  }
  CHECK((version{5, 7} < version{6, 0} && version{6, 10} > version{6, 4} && version{6, 4} != version{6, 2}));
}

TEST_CASE("ranks go round the devices") {
  const int n = device::count();
  CHECK(device::for_rank(n + 1).id() == 1 % n);
  CHECK(device::for_rank(2, 3).id() == 5 % n);
  CHECK_REFUSED(bounds_error, "negative", device::for_rank(-1));
  CHECK_REFUSED(bounds_error, "negative", device::for_rank(0, -1));
}

TEST_CASE("a local rank chooses a device, unless it is malformed") {
  {
    const testing::scoped_variable rank("OMPI_COMM_WORLD_LOCAL_RANK", "3");
    CHECK(device::for_local_rank().id() == 3 % device::count());
  }
  for (const char* text : {"-1", "two", "1.5", " 1", "99999999999999999999"}) {
    const testing::scoped_variable rank("OMPI_COMM_WORLD_LOCAL_RANK", text);
    CHECK_REFUSED(hipbuf::usage_error, "OMPI_COMM_WORLD_LOCAL_RANK is \"" + std::string(text),
                  device::for_local_rank());
  }
}

TEST_CASE("a device always has access to its own memory") {
  const device d{0};
  d.enable_peer_access(d);
  d.disable_peer_access(d);
  CHECK((d.can_access_peer(d) && d.has_peer_access(d)));
}

TEST_CASE("buffers and streams stay valid across a shutdown") {
  const hipbuf::stream s;
  hipbuf::device_buffer<int> buffer(4);
  hipbuf::fill_async(buffer, 9, s);
  hipbuf::shutdown();
  hipbuf::shutdown();
  CHECK(buffer.to_host(s) == std::vector(4, 9));
}

}  // namespace device_test
