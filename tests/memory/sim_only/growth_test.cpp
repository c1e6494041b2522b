// Nothing grows with time. The tag [million] runs the same lifetimes a million times each.
#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <forward_list>
#include <functional>
#include <thread>

#include "support/simulated.hpp"

namespace growth_test {

using hipbuf::device_buffer;

/// The bytes of heap in use. A sanitizer has a heap of its own, which mallinfo2 does not see.
std::size_t heap_bytes() {
  static void* const sanitizer_count = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes");
  if (sanitizer_count != nullptr) return reinterpret_cast<std::size_t (*)()>(sanitizer_count)();
  const auto info = mallinfo2();
  return info.uordblks + info.hblkhd;
}

/// The first `n` lifetimes fill whatever has a bound. The next `n` must not cost even a pointer each.
struct growth {
  growth(std::size_t n, const std::function<void()>& lifetime) {
    for (std::size_t i = 0; i < std::min<std::size_t>(n, 5000); ++i) lifetime();
    const hipbuf::sim::resources live = hipbuf::sim::live();
    const std::size_t heap = heap_bytes();
    for (std::size_t i = 0; i < n; ++i) lifetime();
    heap_is_steady = heap_bytes() < heap + std::min<std::size_t>(n * sizeof(void*), 1 << 16);
    resources_are_steady = hipbuf::sim::live() == live;
  }

  bool heap_is_steady = false;
  bool resources_are_steady = false;
};

void check_steady(const char* name, std::size_t n, const std::function<void()>& lifetime) {
  const growth found(n, lifetime);
  CAPTURE(name);
  CHECK(found.resources_are_steady);
  CHECK(found.heap_is_steady);
}

void check_buffers(std::size_t n) {
  const hipbuf::stream s = testing::non_blocking();
  std::vector<int> host(4);
  check_steady("buffers", n, [&] {
    device_buffer<int> buffer(4);
    hipbuf::pinned_buffer<int> pinned(4);
    const hipbuf::pinned_region region(host);
    hipbuf::copy_async(region, buffer, s);
    hipbuf::copy(buffer, pinned, s);
  });
}

void check_streams(std::size_t n) {
  const hipbuf::stream lasting;
  device_buffer<int> buffer(4);
  hipbuf::event e;
  check_steady("streams", n, [&] {
    const hipbuf::stream s = testing::non_blocking("a name too long to be held inside a string");
    hipbuf::fill_async(buffer, 1, s);
    s.enqueue([] {});
    s.wait(lasting);
    e.record(s);
  });
}

void check_threads(std::size_t n) {
  const hipbuf::stream s = testing::non_blocking();
  check_steady("threads", n, [&] {
    std::thread([&] {
      device_buffer<int> pooled(4, s);
      hipbuf::fill(pooled, 1, s);
    }).join();
  });
}

TEST_CASE("lifetimes that do leave something behind are found out") {
  std::forward_list<int> numbers;
  CHECK_FALSE(growth(1000, [&] { numbers.push_front(0); }).heap_is_steady);
  std::forward_list<hipbuf::stream> streams;
  CHECK_FALSE(growth(10, [&] { streams.emplace_front(); }).resources_are_steady);
}

TEST_CASE("lifetimes of buffers leave nothing behind") { check_buffers(1000); }
TEST_CASE("lifetimes of streams leave nothing behind, on a buffer that outlives them") { check_streams(1000); }
TEST_CASE("lifetimes of threads leave nothing behind") { check_threads(1000); }

TEST_CASE("a million lifetimes leave nothing behind", "[.][million]") {
  check_buffers(1'000'000);
  check_streams(1'000'000);
  check_threads(1'000'000);
}

}  // namespace growth_test
