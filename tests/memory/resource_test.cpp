// Memory that goes between the library and other allocators, and allocators that misbehave.
#include <functional>
#include <list>
#include <memory>
#include <new>
#include <stdexcept>

#include "support/gate.hpp"
#include "support/resources.hpp"

namespace resource_test {

using hipbuf::out_of_memory;
using hipbuf::resource;
using hipbuf::stream_ref;
using hipbuf::usage_error;
using testing::counting;
using testing::raw_allocation;
using ints = hipbuf::device_buffer<int>;

/// Gives whatever a function does, and counts what comes back.
struct scripted {
  std::function<void*()> give;
  int* returned;

  [[nodiscard]] void* allocate(const stream_ref& /*s*/, std::size_t /*bytes*/, std::size_t /*alignment*/) const {
    return give();
  }
  void deallocate(const stream_ref& /*s*/, void* /*p*/, std::size_t /*bytes*/, std::size_t /*alignment*/) const {
    ++*returned;
  }
};

TEST_CASE("a resource that misbehaves gives a clear error, by itself or under a pool, and gets its memory back") {
  const bool under_pool = GENERATE(false, true);
  const hipbuf::stream s;
  ints real(1024);
  alignas(256) static int host[64];
  int returned = 0;
  const auto allocate = [&](std::function<void*()> give) {
    const resource from(scripted{std::move(give), &returned});
    hipbuf::memory_pool pool({.upstream = from});
    return under_pool ? ints(4, s, pool) : ints(4, s, from);
  };
  CHECK_REFUSED(out_of_memory, "resource", allocate([] { return nullptr; }));
  CHECK_REFUSED(out_of_memory, "resource", allocate([]() -> void* { throw std::bad_alloc(); }));
  CHECK_REFUSED(hipbuf::error, "quota", allocate([]() -> void* { throw std::runtime_error("over quota"); }));
  CHECK_THROWS_AS(allocate([]() -> void* { throw 7; }), int);
  CHECK(returned == 0);
  CHECK_REFUSED(usage_error, "misaligned", allocate([&] { return real.data() + 1; }));
  CHECK_REFUSED(usage_error, "pageable memory", allocate([&] { return host; }));
  CHECK(returned == 2);
}

TEST_CASE("a buffer whose resource fails to grow it is unchanged") {
  const hipbuf::stream s;
  ints real(2048);
  int returned = 0;
  void* once = real.data();
  ints buffer(4, s, resource(scripted{[&] { return std::exchange(once, nullptr); }, &returned}));
  buffer.copy_from(counting(4));
  CHECK_THROWS_AS(buffer.resize(8), out_of_memory);
  CHECK_THROWS_AS(buffer.resize_async(8, s), out_of_memory);
  CHECK(buffer.to_host() == counting(4));
  buffer.reset();
  CHECK(returned == 1);
}

TEST_CASE("a resource is made of an object, a pointer or a reference, and lives as long as its buffers") {
  const hipbuf::stream s;
  testing::recording_resource theirs;
  auto shared = std::make_shared<testing::recording_resource>(theirs);
  const std::weak_ptr<testing::recording_resource> watch = shared;
  std::vector<ints> buffers;
  for (const resource& from :
       {resource(theirs), resource(&theirs), resource(std::ref(theirs)),
        resource(std::make_unique<testing::recording_resource>(theirs)), resource(std::move(shared))}) {
    buffers.push_back(hipbuf::to_device_async(counting(4), s, from));
    (void)ints(0, s, from);
  }
  CHECK(theirs.outstanding() == 5);
  CHECK(!watch.expired());
  buffers.clear();
  CHECK(theirs.outstanding() == 0);
  CHECK(watch.expired());
}

TEST_CASE("an empty resource, or an upstream with another backing, is refused") {
  const hipbuf::stream s;
  CHECK_REFUSED(usage_error, "resource is empty", ints(4, s, resource()));
  CHECK_REFUSED(usage_error, "null pointer", resource(static_cast<testing::recording_resource*>(nullptr)));
  CHECK_REFUSED(usage_error, "upstream",
                hipbuf::memory_pool(
                    {.backing = hipbuf::pool_backing::virtual_memory, .upstream = testing::recording_resource()}));
}

TEST_CASE("a pool allocates and frees by address, at any alignment") {
  const hipbuf::stream s;
  hipbuf::memory_pool pool;
  CHECK(pool.allocate(s, 0) == nullptr);
  CHECK_REFUSED(hipbuf::bounds_error, "power of two", pool.allocate(s, 8, 48));
  void* const first = pool.allocate(s, 100);
  void* const aligned = pool.allocate(s, 100, 4096);
  CHECK(reinterpret_cast<std::uintptr_t>(aligned) % 4096 == 0);
  const testing::reported_errors reported;
  for (void* p : {first, aligned, static_cast<void*>(nullptr)}) pool.deallocate(s, p);
  CHECK(pool.stats().used == 0);
  CHECK(reported.text().empty());
  pool.deallocate(s, first);
  CHECK(testing::contains(reported.text(), "not a live block"));
}

TEST_CASE("adopt refuses what it cannot own, and leaves that to the caller") {
  int* const memory = raw_allocation<int>(4);
  int host[4] = {};
  int deletions = 0;
  const auto count = [&](const void*) { ++deletions; };
  CHECK_REFUSED(usage_error, "pageable memory", hipbuf::adopt(host, 4, count));
  CHECK_REFUSED(usage_error, "adopt was given", hipbuf::adopt(static_cast<int*>(nullptr), 4, count));
  CHECK_REFUSED(usage_error, "end at", hipbuf::adopt(memory, std::size_t{1} << 44, count));
  CHECK_REFUSED(hipbuf::bounds_error, "negative", hipbuf::adopt(memory, -1, count));
  CHECK_REFUSED(hipbuf::bounds_error, "alignment", hipbuf::adopt(reinterpret_cast<double*>(memory + 1), 1, count));
  CHECK(hipbuf::adopt(static_cast<int*>(nullptr), 0, count).empty());
  CHECK(deletions == 0);
  CHECK(hipbuf::adopt(memory, 4).data() == memory);
}

TEST_CASE("what a deleter throws goes to the error handler") {
  ints real(4);
  const testing::reported_errors reported;
  (void)hipbuf::adopt(real.data(), 4, [](int*) { throw std::runtime_error("their free failed"); });
  CHECK(testing::contains(reported.text(), "their free failed"));
}

TEST_CASE("released memory keeps its values, is the caller's to free, and can be adopted again") {
  ints buffer = hipbuf::to_device(counting(4));
  const auto old = buffer.span();
  int* const memory = buffer.release();
  CHECK(buffer.empty());
  CHECK(buffer.capacity() == 0);
  CHECK(buffer.release() == nullptr);
  CHECK_THROWS_AS(old.to_host(), hipbuf::hazard_error);
  const testing::reported_errors reported;
  CHECK(hipbuf::adopt(memory, 4).to_host() == counting(4));
  CHECK(reported.text().empty());  // so hipFree took it
}

TEST_CASE("only memory from hipMalloc can be released") {
  const hipbuf::stream s;
  ints pooled(4, s);
  ints theirs(4, s, resource(testing::recording_resource()));
  ints adopted = hipbuf::adopt(raw_allocation<int>(4), 4);
  for (ints* buffer : {&pooled, &theirs, &adopted}) {
    CHECK_REFUSED(usage_error, "cannot be released", buffer->release());
    CHECK(buffer->size() == 4);
  }
}

TEST_CASE("a vector with pinned_allocator is copied without waiting, and may be dropped under its upload") {
  const hipbuf::stream s = testing::non_blocking();
  ints buffer(1000);
  {
    std::vector<int, hipbuf::pinned_allocator<int>> host(1000, 3);
    testing::gate slow(s);
    hipbuf::copy_async(host, buffer, s);
    CHECK(slow.never_waited());
    slow.open_soon();
  }
  CHECK(buffer.to_host(s) == std::vector(1000, 3));
}

TEST_CASE("pinned_allocator serves containers that rebind it, and types with a large alignment") {
  const std::list<int, hipbuf::pinned_allocator<int>> nodes{1, 2, 3};
  CHECK(testing::as_vector(nodes) == std::vector{1, 2, 3});
  using wide = testing::blob<8192, 8192>;
  const std::vector<wide, hipbuf::pinned_allocator<wide>> host(2);
  CHECK(reinterpret_cast<std::uintptr_t>(host.data()) % 8192 == 0);
  CHECK_THROWS_AS(hipbuf::pinned_allocator<int>().allocate(SIZE_MAX / 2), hipbuf::bounds_error);
}

}  // namespace resource_test
