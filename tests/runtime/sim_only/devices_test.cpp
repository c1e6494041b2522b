// What only simulated devices can show. Of the simulator's eight, 0 to 3 can be peers, as can 4 to 7.
#include <list>
#include <thread>

#include "support/simulated.hpp"

namespace devices_test {

using hipbuf::device;
using hipbuf::device_buffer;
using hipbuf::stream;
using hipbuf::usage_error;
using testing::work_on;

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
