// What the library gives back before it says that memory has run out, and the program's own last chance.
#include <functional>

#include "support/full_device.hpp"
#include "support/resources.hpp"

namespace shortage_test {

using hipbuf::memory_pool;
using hipbuf::out_of_memory;
using block = hipbuf::device_buffer<char>;

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t most = 12 * mebibyte;

/// A device with room for one block of `most` bytes, and not for two.
struct crowded {
  testing::free_memory device{20 * mebibyte};
  hipbuf::stream s;
  hipbuf::stream other;
  memory_pool pool;
  hipbuf::managed_pool managed;

  crowded() = default;
  crowded(const crowded&) = delete;
  crowded& operator=(const crowded&) = delete;
  ~crowded() { hipbuf::set_out_of_memory_handler({}); }
};

using action = void (*)(crowded&);

const std::vector<action> requests = {
    [](crowded&) { (void)block(most); },
    [](crowded& x) { (void)block(most, x.s); },
    [](crowded& x) { (void)block(most, x.s, x.pool); },
    [](crowded& x) { (void)block(most, x.s, hipbuf::resource(testing::recording_resource())); },
    [](crowded&) { (void)hipbuf::pitched_buffer<char>(most / 1024, 1024); },
    [](crowded&) { const memory_pool fresh({.reserve = most}); },
    [](crowded& x) {
      memory_pool pages({.backing = hipbuf::pool_backing::virtual_memory});
      (void)block(most, x.s, pages);
    },
    [](crowded& x) {
      memory_pool outer({.upstream = x.pool});
      (void)block(most, x.s, outer);
    },
};

const std::vector<action> leftovers = {
    [](crowded& x) { (void)block(most, x.other); },
    [](crowded& x) { (void)block(most, x.other, x.pool); },
    [](crowded& x) { (void)hipbuf::managed_buffer<char>(most, x.other, x.managed); },
    [](crowded& x) { block(most, x.other, x.pool).used_on(x.s); },
    [](crowded& x) { x.other.enqueue([owned = block(most)] {}); },
    [](crowded& x) { x.other.enqueue([owned = block(most, x.other, x.pool)] {}); },
};

TEST_CASE("whatever the program no longer needs serves any request") {
  for (std::size_t left = 0; left < leftovers.size(); ++left) {
    for (std::size_t asked = 0; asked < requests.size(); ++asked) {
      CAPTURE(left, asked);
      crowded x;
      leftovers[left](x);
      CHECK_NOTHROW(requests[asked](x));
    }
  }
}

TEST_CASE("a pool at its limit takes back the buffers of callbacks") {
  const hipbuf::stream s;
  memory_pool pool({.limit = mebibyte});
  s.enqueue([owned = block(800'000, s, pool)] {});
  CHECK_NOTHROW(block(800'000, s, pool));
}

TEST_CASE_METHOD(crowded, "a buffer shrinks in place on a device that is too full to move it") {
  block buffer(most);
  hipbuf::fill(buffer.first(4), 'x');
  const auto old = buffer.span();
  buffer.resize(most - mebibyte);
  CHECK(buffer.size() == most - mebibyte);
  CHECK(buffer.element(3) == 'x');
  CHECK_THROWS_AS(old.element(0), hipbuf::hazard_error);
}

TEST_CASE("the handler may free memory for any request, and is asked until it gives up") {
  for (std::size_t asked = 0; asked < requests.size(); ++asked) {
    CAPTURE(asked);
    crowded x;
    block cache(most, x.other);
    std::vector<std::size_t> questions;
    hipbuf::set_out_of_memory_handler([&](hipbuf::device d, std::size_t bytes) {
      CHECK(d == x.s.device());
      questions.push_back(bytes);
      if (questions.size() == 3) cache.reset();
      return questions.size() != 2;
    });
    CHECK_THROWS_AS(requests[asked](x), out_of_memory);
    CHECK(questions.size() == 2);
    CHECK_NOTHROW(requests[asked](x));
    REQUIRE(questions.size() == 3);
    CHECK(questions[0] >= most);
  }
}

TEST_CASE_METHOD(crowded, "a handler's own allocation does not call it again, and what it throws reaches the caller") {
  int calls = 0;
  hipbuf::set_out_of_memory_handler([&](hipbuf::device, std::size_t bytes) -> bool {
    ++calls;
    CHECK_THROWS_AS(block(bytes, s, pool), out_of_memory);
    throw std::logic_error("giving up");
  });
  CHECK_THROWS_AS(block(2 * most, s, pool), std::logic_error);
  CHECK(calls == 1);
  CHECK(hipbuf::set_out_of_memory_handler({}));
  CHECK_THROWS_AS(block(2 * most, s, pool), out_of_memory);
}

TEST_CASE_METHOD(crowded, "the handler is not asked for memory that a buffer can do without") {
  int calls = 0;
  hipbuf::set_out_of_memory_handler([&](hipbuf::device, std::size_t) { return ++calls == 0; });
  const int source = GENERATE(0, 1, 2);
  const auto make = [&](std::size_t n) {
    return source == 0   ? block(n)
           : source == 1 ? block(n, s, pool)
                         : block(n, s, hipbuf::resource(testing::recording_resource()));
  };
  make(most).resize(most - mebibyte);
  pool.trim();
  block growing = make(8 * mebibyte);
  growing.resize_async(9 * mebibyte, s);
  CHECK(growing.capacity() == 9 * mebibyte);
  CHECK(calls == 0);
  CHECK_THROWS_AS(growing.resize_async(2 * most, s), out_of_memory);
  CHECK(calls == 1);
}

TEST_CASE("the handler keeps its state from call to call") {
  const crowded x;
  int calls = 0;
  hipbuf::set_out_of_memory_handler([&calls, left = 3](hipbuf::device, std::size_t) mutable {
    REQUIRE(++calls < 10);
    return --left > 0;
  });
  CHECK_THROWS_AS(block(2 * most), out_of_memory);
  CHECK(calls == 3);
}

TEST_CASE("a resize whose buffer the handler frees is refused") {
  crowded x;
  block grown = GENERATE(false, true) ? block(most) : block(most, x.s, x.pool);
  const block in_the_way(1, x.s, x.pool);
  hipbuf::set_out_of_memory_handler([&](hipbuf::device, std::size_t) { return grown.reset(), true; });
  CHECK_THROWS_AS(
      GENERATE(false, true) ? grown.resize(most + 2 * mebibyte) : grown.resize_async(most + 2 * mebibyte, x.s),
      hipbuf::hazard_error);
  CHECK(grown.empty());
}

TEST_CASE("the handler may free an operand of the batch that ran short, or run that batch") {
  crowded x;
  auto from = hipbuf::to_device(testing::counting(64));
  auto to = hipbuf::to_device(std::vector(64, 0));
  hipbuf::copy_batch batch;
  for (int i = 0; i < 32; ++i) batch.add(from.subspan(2 * i, 1), to.subspan(2 * i, 1));
  const bool frees = GENERATE(false, true);
  const testing::free_memory none(0);
  int calls = 0;
  hipbuf::set_out_of_memory_handler([&](hipbuf::device, std::size_t) {
    REQUIRE(++calls == 1);
    hipbuf::sim::set_memory(0, 64 * mebibyte);
    frees ? from.reset() : hipbuf::copy(batch);
    return true;
  });
  if (frees) {
    CHECK_THROWS_AS(hipbuf::copy(batch), hipbuf::hazard_error);
  } else {
    hipbuf::copy(batch);
  }
  CHECK(calls == 1);
  CHECK(to.element(62) == (frees ? 0 : 62));
}

TEST_CASE("a failed call while a pool goes does not lose its memory") {
  const testing::reported_errors reported;
  const hipbuf::stream s;
  hipbuf::shutdown();
  const std::size_t before = hipbuf::sim::live().device_bytes;
  std::optional<memory_pool> pool(std::in_place);
  (void)block(100, s, *pool);
  hipbuf::sim::fail_all("hipStreamSynchronize", hipErrorUnknown);
  pool.reset();
  hipbuf::sim::stop_failing();
  s.synchronize();
  hipbuf::shutdown();
  CHECK(hipbuf::sim::live().device_bytes == before);
}

TEST_CASE("an owner may be dropped inside a callback") {
  const testing::reported_errors reported;
  const hipbuf::stream s;
  hipbuf::shutdown();
  const hipbuf::sim::resources before = hipbuf::sim::live();
  s.enqueue([staging = hipbuf::pinned_buffer<char>(100), plain = block(100), pooled = block(100, s)]() mutable {
    staging.reset();
    plain.reset();
    pooled.reset();
  });
  s.synchronize();
  hipbuf::shutdown();
  CHECK(hipbuf::sim::live().pinned_allocations == before.pinned_allocations);
  CHECK(hipbuf::sim::live().device_bytes == before.device_bytes);
  CHECK(reported.text().empty());
}

}  // namespace shortage_test
