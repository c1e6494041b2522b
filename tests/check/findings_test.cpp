// What checked mode promises beside the planted bugs: when it speaks, when it stays silent, and what it leaves behind.
#include <malloc.h>

#include <cmath>
#include <thread>

#include "support/gate.hpp"
#include "support/testing.hpp"

namespace findings_test {

using hipbuf::check;
using hipbuf::device_buffer;
using hipbuf::hazard_error;
using testing::contains;
using testing::non_blocking;

__global__ void poke(float* address) { *address = 1; }

template <class T>
std::vector<T> raw_download(const T* address, std::size_t n) {
  std::vector<T> result(n);
  check(hipDeviceSynchronize());
  check(hipMemcpy(result.data(), address, n * sizeof(T), hipMemcpyDeviceToHost));
  return result;
}

TEST_CASE("work that races is not queued, and can be queued once it is ordered") {
  REQUIRE(hipbuf::checked());
  const auto a = non_blocking(), b = non_blocking();
  device_buffer<int> field(8);
  hipbuf::fill_async(field, 1, a);
  CHECK_REFUSED(hazard_error, "race on", hipbuf::fill_async(field, 2, b));
  CHECK(field.to_host() == std::vector(8, 1));
  hipbuf::fill_async(field, 2, b);
  CHECK(field.to_host() == std::vector(8, 2));
}

TEST_CASE("a race is found even if the first access has long been complete") {
  const auto a = non_blocking(), b = non_blocking();
  device_buffer<int> field(8);
  hipbuf::fill_async(field, 1, a);
  check(hipStreamSynchronize(a.native()));
  CHECK_REFUSED(hazard_error, "declare_wait", hipbuf::fill_async(field, 2, b));
  hipbuf::check_guards();
  CHECK_REFUSED(hazard_error, "race on", hipbuf::fill_async(field, 2, b));
}

TEST_CASE("each form of declare_wait orders what the raw wait ordered") {
  const auto a = non_blocking(), b = non_blocking();
  device_buffer<int> field(8);
  hipbuf::fill_async(field, 1, a);
  const hipbuf::event done = a.record();
  check(hipDeviceSynchronize());
  const int form = GENERATE(0, 1, 2, 3, 4);
  if (form == 0) hipbuf::declare_wait(a);
  if (form == 1) hipbuf::declare_wait(done);
  if (form == 2) hipbuf::declare_wait(a.device());
  if (form == 3) hipbuf::declare_wait(b, a);
  if (form == 4) hipbuf::declare_wait(b, done);
  CHECK_NOTHROW(hipbuf::fill_async(field, 2, b));
}

TEST_CASE("a wait on another thread counts") {
  const auto a = non_blocking(), b = non_blocking();
  device_buffer<int> field(8);
  std::thread([&] { hipbuf::fill(field, 1, a); }).join();
  CHECK_NOTHROW(hipbuf::fill_async(field, 2, b));
}

TEST_CASE("work on a foreign stream raises no finding, since its order is unknown") {
  const testing::foreign_stream foreign;
  const auto ours = non_blocking();
  device_buffer<int> field(8);
  hipbuf::fill_async(field, 1, foreign.ref());
  check(hipStreamSynchronize(foreign.ref().native()));
  CHECK_NOTHROW(hipbuf::fill_async(field, 2, ours));
  check(hipStreamSynchronize(ours.native()));
  CHECK_NOTHROW(hipbuf::fill(field, 3, foreign.ref()));
}

TEST_CASE("memory that raw HIP wrote without a word is not called unwritten") {
  const auto s = non_blocking();
  device_buffer<int> plain(100), pooled(100, s);
  for (auto* field : {&plain, &pooled}) {
    check(hipMemsetAsync(field->data(), 0, field->size_bytes(), s.native()));
    CHECK(field->to_host(s) == std::vector(100, 0));
  }
}

TEST_CASE("a clone and a resize carry unwritten elements along") {
  device_buffer<int> field(100);
  hipbuf::fill(field.first(50), 7);
  field.resize(200);
  const auto twin = field.clone();
  std::vector<int> host(200);
  hipbuf::copy(twin.first(50), host);
  CHECK(host[49] == 7);
  CHECK_REFUSED(hazard_error, "reads element 50,", twin.to_host());
}

TEST_CASE("a section reads only its own elements") {
  device_buffer<float> field(100);
  const auto grid = field.view(10, 10);
  hipbuf::fill(field.first(50), 1.F);
  std::vector<float> host(10);
  CHECK_NOTHROW(hipbuf::copy(grid.slice(4, hipbuf::whole), host));
  CHECK_REFUSED(hazard_error, "reads element 53,", hipbuf::copy(grid.slice(hipbuf::whole, 3), host));
}

TEST_CASE("fresh and freed memory reads as NaN") {
  const hipbuf::stream s;
  const auto all_nan = [](const auto& values) {
    return std::all_of(values.begin(), values.end(), [](auto x) { return std::isnan(x); });
  };
  const device_buffer<double> plain(33);
  CHECK(all_nan(raw_download(plain.data(), 33)));
  CHECK(all_nan(hipbuf::pinned_buffer<float>(33)));
  CHECK(all_nan(hipbuf::managed_buffer<float>(33)));

  device_buffer<float> pooled(33, s);
  const float* const address = pooled.data();
  CHECK(all_nan(raw_download(address, 33)));
  hipbuf::fill(pooled, 1.F, s);
  pooled.reset();
  CHECK(all_nan(raw_download(address, 33)));
}

TEST_CASE("damage to a guard zone is reported once, to the handler if it is found in a destructor") {
  const testing::reported_errors reported;
  const hipbuf::stream s;
  device_buffer<float> field(3);
  hipbuf::launch(poke, {1, 1}, s, field.data() + 3);
  const bool on_demand = GENERATE(false, true);
  if (on_demand) CHECK_REFUSED(hazard_error, "wrote to index 3", hipbuf::check_guards());
  field = {};
  CHECK(contains(reported.text(), "wrote to index 3") == !on_demand);
}

TEST_CASE("guard zones keep a buffer's alignment") {
  const hipbuf::stream s;
  using wide = testing::blob<1024, 1024>;
  const device_buffer<wide> plain(1), pooled(1, s);
  const device_buffer<char> bytes(1, s);
  CHECK(reinterpret_cast<std::uintptr_t>(plain.data()) % 1024 == 0);
  CHECK(reinterpret_cast<std::uintptr_t>(pooled.data()) % 1024 == 0);
  CHECK(reinterpret_cast<std::uintptr_t>(bytes.data()) % 256 == 0);
}

TEST_CASE("checking does not make the host wait for a pooled buffer's work") {
  const auto home = non_blocking(), other = non_blocking();
  const auto use = [&] {
    device_buffer<int> work(1000, home);
    hipbuf::fill_async(work, 1, other);
  };
  use();
  hipbuf::check_guards();
  const testing::gate busy(other);
  use();
  CHECK(busy.never_waited());
}

// The sanitizers replace malloc, and are slow.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_CASE("the tracker's memory does not grow over a million operations") {
  const auto a = non_blocking(), b = non_blocking();
  device_buffer<int> field(64);
  const auto run = [&](int rounds) {  // of a hundred operations
    for (int round = 0; round < rounds; ++round) {
      const auto passing = non_blocking();
      device_buffer<int> work(64, passing);
      hipbuf::fill_async(work, 0, passing);
      for (int i = 0; i < 49; ++i) {
        hipbuf::declare_write(field.subspan(i % 8, 1), a);
        hipbuf::declare_read(field.subspan(32 + (round + i) % 8, 1), b);
      }
    }
    hipbuf::check_guards();
    return mallinfo2().uordblks;
  };
  const std::size_t warm = run(testing::sized(1000, 100));
  CHECK(run(testing::sized(10'000, 500)) < warm + testing::sized(256, 128) * 1024);
}
#endif

}  // namespace findings_test
