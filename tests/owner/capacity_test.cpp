// Buffers that grow: capacity, resize_async, the pooled forms, and reading one element.
#include <random>

#include "support/gate.hpp"
#include "support/resources.hpp"

namespace capacity_test {

using testing::counting;
using ints = hipbuf::device_buffer<int>;

TEMPLATE_TEST_CASE("resize stays within a reserve, and shrink_to_fit gives the rest back", "",
                   hipbuf::device_buffer<int>, hipbuf::pinned_buffer<int>, hipbuf::managed_buffer<int>) {
  TestType buffer(4);
  buffer.copy_from(counting(4));
  CHECK(buffer.capacity() == 4);
  buffer.reserve(100);
  buffer.reserve(10);
  CHECK(buffer.capacity() == 100);
  const int* const place = buffer.data();
  for (const std::size_t n : {100, 3, 50}) {
    const auto old = buffer.span();
    buffer.resize(n);
    CHECK(buffer.data() == place);
    CHECK(buffer.size() == n);
    CHECK_THROWS_AS(hipbuf::fill(old, 0), hipbuf::hazard_error);
  }
  buffer.resize(3);
  CHECK(buffer.clone().capacity() == 3);
  buffer.shrink_to_fit();
  CHECK(buffer.capacity() == 3);
  CHECK(buffer.to_host() == counting(3));
}

TEST_CASE("resize allocates only past the capacity, and then exactly") {
  ints buffer(100);
  const int* const place = buffer.data();
  for (const std::size_t n : {10, 0, 100}) {
    buffer.resize(n);
    CHECK((buffer.data() == place && buffer.capacity() == 100));
  }
  buffer.resize(101);
  CHECK(buffer.capacity() == 101);
}

TEST_CASE("arrays that fill half of the memory can grow by a hundredth") {
  const hipbuf::stream s;
  const std::size_t arrays = GENERATE(4, 7, 20);
  constexpr std::size_t limit = 4 << 20;
  hipbuf::memory_pool pool({.limit = limit});
  std::vector<hipbuf::device_buffer<char>> all;
  all.reserve(arrays);
  for (std::size_t i = 0; i < arrays; ++i) all.emplace_back(limit / 2 / arrays, s, pool);
  for (auto& each : all) CHECK_NOTHROW(each.resize_async(each.size() + each.size() / 100, s));
  CHECK(pool.stats().used < limit * 3 / 5);
}

TEST_CASE("the streams of a pooled pinned buffer come after its move") {
  const hipbuf::stream s = testing::non_blocking();
  const hipbuf::stream other = testing::non_blocking();
  hipbuf::pinned_pool pool;
  hipbuf::pinned_buffer<int> buffer(1, s, pool);
  ints found(1);
  hipbuf::fill(buffer, 7, other);
  testing::gate busy(s);
  buffer.resize_async(100, s);
  hipbuf::copy_async(buffer.first(1), found, other);
  busy.open_soon();
  CHECK(found.to_host(other) == std::vector{7});
}

TEST_CASE("a buffer keeps its resource and its streams through every move") {
  const hipbuf::stream other = testing::non_blocking();
  const testing::recording_resource theirs;
  std::optional<hipbuf::stream> first(std::in_place);
  ints buffer(4, *first, hipbuf::resource(theirs));
  buffer.used_on(other);
  first.reset();
  buffer.reserve(100);
  buffer.shrink_to_fit();
  buffer.resize(8);
  CHECK(theirs.outstanding() == 1);
  hipbuf::fill(buffer, 1);
  testing::gate busy(other);
  hipbuf::declare_write(buffer, other);
  hipbuf::check(hipMemsetAsync(buffer.data(), 0, buffer.size_bytes(), other.native()));
  busy.open_soon();
  CHECK(buffer.to_host() == std::vector(8, 0));
}

TEST_CASE("appending by resize_async never waits, seldom grows, and keeps every element") {
  const hipbuf::stream s = testing::non_blocking();
  hipbuf::memory_pool pool({.reserve = 1 << 16});
  ints buffer(0, s, pool);
  std::vector<ints> in_the_way;
  std::size_t growths = 0;
  testing::gate slow(s);
  for (int i = 0; i < 40; ++i) {
    const std::size_t capacity = buffer.capacity();
    buffer.resize_async(i + 1, s);
    hipbuf::fill_async(buffer.last(1), i, s);
    growths += buffer.capacity() != capacity ? 1 : 0;
    if (i % 8 == 0) in_the_way.emplace_back(1, s, pool);
  }
  buffer.resize_async(30, s);
  if (!hipbuf::checked()) CHECK(slow.never_waited());
  slow.open();
  CHECK(growths == 7);
  CHECK(buffer.capacity() == 64);
  CHECK(buffer.to_host() == counting(30));
}

TEST_CASE("resize_async takes what there is where twice the capacity does not fit") {
  const hipbuf::stream s;
  hipbuf::memory_pool pool({.limit = 84'000});
  hipbuf::device_buffer<char> buffer(40'000, s, pool);
  const hipbuf::device_buffer<char> in_the_way(1, s, pool);
  buffer.resize_async(41'000, s);
  CHECK(buffer.capacity() == 41'000);
  CHECK_THROWS_AS(buffer.resize_async(200'000, s), hipbuf::out_of_memory);
  CHECK_THROWS_AS(buffer.resize_async(-1, s), hipbuf::bounds_error);
  CHECK(buffer.size() == 41'000);
}

TEST_CASE("random changes of size and capacity keep what a vector keeps") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  std::mt19937 random(seed);
  const hipbuf::stream s = testing::non_blocking();
  ints buffer = seed == 1 ? ints() : seed == 2 ? ints(1) : ints(1, s);
  buffer.resize(0);
  std::vector<int> model;
  for (int step = 0; step < static_cast<int>(testing::sized(150, 20)); ++step) {
    const std::size_t n = random() % (1U << random() % 10);
    const auto action = random() % 5;
    CAPTURE(seed, step, action, n);
    if (action == 0) buffer.reserve(n, s);
    if (action == 1) buffer.shrink_to_fit(s);
    if (action == 2) buffer.resize(n, s);
    if (action > 2) buffer.resize_async(n, s);
    if (action >= 2 && n > model.size()) hipbuf::fill_async(buffer.subspan(model.size()), step, s);
    if (action >= 2) model.resize(n, step);
    REQUIRE(buffer.capacity() >= (action == 0 ? n : model.size()));
    REQUIRE(buffer.to_host(s) == model);
  }
}

TEST_CASE("to_device_async and clone_async take from a pool, and do not wait") {
  const hipbuf::stream s = testing::non_blocking();
  hipbuf::memory_pool pool({.reserve = 1 << 16});
  hipbuf::pinned_buffer<int> host(64);
  hipbuf::copy(counting(64), host);
  testing::gate slow(s);
  const ints first = hipbuf::to_device_async(host, s, pool);
  const std::size_t each = pool.stats().used;
  const ints second = first.clone_async(s);
  if (!hipbuf::checked()) CHECK(slow.never_waited());
  slow.open();
  CHECK(each >= 256);
  CHECK(pool.stats().used == 2 * each);
  CHECK(second.to_host() == counting(64));
  CHECK(hipbuf::to_device_async(counting(5), s).to_host() == counting(5));
}

TEST_CASE("one element is read after the work on it, within bounds") {
  const hipbuf::stream s = testing::non_blocking();
  ints buffer = hipbuf::to_device(counting(12));
  hipbuf::fill_async(buffer.last(1), 99, s);
  CHECK(buffer.element(11) == 99);
  CHECK(buffer.subspan(4).element(1, s) == 5);
  CHECK_REFUSED(hipbuf::bounds_error, "12", buffer.element(12));
  CHECK_REFUSED(hipbuf::bounds_error, "negative", buffer.element(-1));
}

TEST_CASE("spans and views come to the host in the order of their indices") {
  ints buffer = hipbuf::to_device(counting(6));
  CHECK(buffer.subspan(2, 2).to_host() == std::vector{2, 3});
  CHECK(buffer.view(2, 3).slice(hipbuf::whole, hipbuf::range{1, 3}).to_host() == std::vector{1, 2, 4, 5});
  CHECK(buffer.view(hipbuf::order::column_major, 2, 3).to_host() == std::vector{0, 2, 4, 1, 3, 5});
  CHECK(buffer.first(0).to_host().empty());
}

}  // namespace capacity_test
