// A raw pointer into a buffer counts as that buffer, however it reaches a call.
#include <random>

#include "support/gate.hpp"
#include "support/resources.hpp"

namespace raw_pointers_test {

using hipbuf::device_span;
using hipbuf::hazard_error;
using hipbuf::stream;
using ints = hipbuf::device_buffer<int>;

struct field {
  double spacing;
  int* values;
};

__global__ void set(int* target) { *target = 777; }
__global__ void set_span(device_span<int> target) { target[0] = 777; }
__global__ void set_field(field target) { *target.values = 777; }

constexpr int ways = 6;

void write(int way, int* target, const stream& s) {
  if (way == 0) hipbuf::launch(set, {1, 1}, s, target);
  if (way == 1) hipbuf::launch(set_span, {1, 1}, s, device_span(target, 1));
  if (way == 2) hipbuf::launch(set_field, {1, 1}, s, field{0.5, target});
  if (way == 3) hipbuf::fill_async(device_span(target, 1), 777, s);
  if (way == 4) hipbuf::fill_async(hipbuf::device_view<int, 1>(target, {1}, {2}), 777, s);
  if (way == 5) hipbuf::copy_async(hipbuf::to_device_async(std::vector{777}, s), device_span(target, 1), s);
}

/// Each kind of stream-ordered source.
struct source {
  explicit source(int kind) : through_resource(kind == 1) {
    if (kind == 2) outer.emplace(hipbuf::pool_options{.upstream = pool});
  }
  ints make(const stream& s) {
    return through_resource ? ints(64, s, hipbuf::resource(pool)) : ints(64, s, outer ? *outer : pool);
  }

  bool through_resource;
  hipbuf::memory_pool pool{{.limit = 1 << 20}};
  std::optional<hipbuf::memory_pool> outer;
};

TEST_CASE("a block is not reused under work that got a pointer into it", "[long-waits]") {
  const int way = GENERATE(range(0, ways - 1));  // the last would wait for the gate
  source from(GENERATE(0, 1, 2));
  const stream a = testing::non_blocking();
  const stream b = testing::non_blocking();
  ints old = from.make(a);
  testing::gate busy(b);
  write(way, old.data() + GENERATE(0, 63), b);
  old.reset();
  busy.open_soon();
  ints fresh = from.make(a);
  hipbuf::fill(fresh, 1, a);
  b.synchronize();
  CHECK(fresh.to_host(a) == std::vector(64, 1));
}

TEST_CASE("work that gets a pointer into a new block comes after the block's last owner", "[long-waits]") {
  const int way = GENERATE(range(0, ways));
  source from(GENERATE(0, 1, 2));
  const stream a = testing::non_blocking();
  const stream b = testing::non_blocking();
  ints old = from.make(a);
  testing::gate busy(a);
  hipbuf::fill_async(old, 9, a);
  old.reset();
  ints fresh = from.make(a);
  busy.open_soon();
  write(way, fresh.data() + 5, b);
  b.synchronize();
  CHECK(fresh.element(5) == 777);
}

TEST_CASE("a call with no stream comes after work that got a pointer") {
  const stream s = testing::non_blocking();
  ints plain = hipbuf::to_device(std::vector{0, 0});
  testing::gate busy(s);
  write(GENERATE(range(0, ways - 1)), plain.data() + 1, s);
  busy.open_soon();
  CHECK(plain.to_host() == std::vector{0, 777});
}

TEST_CASE("a graph does not replay over a freed buffer that it got a pointer into") {
  const int way = GENERATE(range(0, ways - 1));
  const stream s;
  ints target = GENERATE(false, true) ? ints(8) : ints(8, s);
  const hipbuf::graph step = hipbuf::capture(s, [&] { write(way, target.data() + 3, s); });
  step.launch(s);
  CHECK(target.element(3) == 777);
  target.reset();
  CHECK_THROWS_AS(step.launch(s), hazard_error);
}

TEST_CASE("a span of a pointer is refused if it is into freed memory or runs into the next buffer") {
  const stream s;
  hipbuf::memory_pool pool({.limit = 1 << 20});
  ints first(64, s, pool);
  const ints second = hipbuf::to_device_async(testing::counting(64), s, pool);
  int* const address = first.data();
  CHECK_THROWS_AS(hipbuf::fill(device_span(address, 4096), 0), hazard_error);
  first.reset();
  CHECK_REFUSED(hazard_error, "stale pointer", hipbuf::fill(device_span(address, 64), 0));
  CHECK(second.to_host() == testing::counting(64));
}

TEST_CASE("every address finds the buffer that has it now, as blocks split and merge") {
  std::mt19937 random(1);
  const stream s;
  hipbuf::memory_pool pool({.limit = 4 << 20});
  std::vector<hipbuf::device_buffer<char>> live(testing::sized(200, 20));
  std::size_t wrong = 0;
  for (std::size_t step = 0; step < 20 * live.size(); ++step) {
    live[random() % live.size()] = hipbuf::device_buffer<char>(1 + random() % 3000, s, pool);
    const auto& asked = live[random() % live.size()];
    if (asked.empty()) continue;
    const auto* const address = hipbuf::detail::as_address(asked.data() + random() % asked.size());
    wrong += hipbuf::detail::owner_at(address).record != tag_of(asked.span()).record ? 1U : 0U;
  }
  CHECK(wrong == 0);
}

TEST_CASE("launch takes a pinned owner, whose block is not reused under the kernel") {
  const stream a = testing::non_blocking();
  const stream b = testing::non_blocking();
  hipbuf::pinned_pool pool;
  hipbuf::pinned_buffer<int> result(1, a, pool);
  const bool as_span = GENERATE(false, true);
  const auto run = [&] {
    as_span ? hipbuf::launch(set_span, {1, 1}, b, result) : hipbuf::launch(set, {1, 1}, b, result);
  };
  run();
  CHECK(result.to_host() == std::vector{777});

  const int* const address = result.data();
  testing::gate busy(b);
  run();
  result.reset();
  a.synchronize();
  CHECK(hipbuf::pinned_buffer<int>(1, a, pool).data() != address);
  busy.open();
}

}  // namespace raw_pointers_test
