// copy_batch. This file is also built without the library's kernels, so it has none.
#include <deque>
#include <thread>

#include "support/gate.hpp"
#include "support/places.hpp"

namespace batch_test {

using hipbuf::bounds_error;
using hipbuf::copy_batch;
using hipbuf::range;
using testing::bytes;
using testing::counting;
using testing::layout;
using testing::place;
using ints = hipbuf::device_buffer<int>;

/// Memory, and what a naive model says that it holds.
struct arena {
  static constexpr std::size_t size = 12'000;
  arena(place where, std::size_t seed, const hipbuf::stream& s)
      : real(where, size, s), model(testing::noise(size, seed)) {
    real.write(model);
  }
  testing::memory real;
  bytes model;
};

struct side {
  arena* in;
  layout shape;
  [[nodiscard]] bool meets(const side& other) const {
    return in == other.in && testing::naive_overlap(shape, other.shape);
  }
};

template <std::size_t Size, std::size_t Alignment>
void add_as(copy_batch& batch, const side& from, const side& to) {
  using element = testing::blob<Size, Alignment>;
  from.in->real.visit([&](auto source) {
    to.in->real.visit([&](auto target) {
      batch.add(testing::view_in<element>(source, from.shape), testing::view_in<element>(target, to.shape));
    });
  });
}

TEST_CASE("random batches do what a naive model does, and refuse just the members that would collide") {
  const hipbuf::stream s;
  std::size_t accepted = 0;
  std::size_t refused = 0;
  for (std::size_t seed = 0; seed < testing::sized(40, 6); ++seed) {
    testing::dice roll(seed);
    std::deque<arena> arenas;
    for (const place where : {place::device, place::pooled, place::pinned, testing::places[roll.below(6)]}) {
      arenas.emplace_back(where, seed + arenas.size(), s);
    }
    copy_batch batch;
    std::vector<std::pair<side, side>> members;
    for (std::size_t i = 0; i < 30; ++i) {
      const std::size_t element = std::array<std::size_t, 3>{1, 6, 8}[roll.below(3)];
      const layout::sizes extents =
          testing::random_extents(roll, 4, testing::sized(300, hipbuf::has_kernels() ? 300 : 12));
      const auto somewhere = [&] {
        side result{&arenas[roll.below(arenas.size())], testing::random_slice(roll, extents, element, 600)};
        const std::size_t alignment = element == 6 ? 2 : element;
        result.shape.start = roll.below(arena::size - result.shape.end()) / alignment * alignment;
        return result;
      };
      const side from = somewhere();
      const side to = somewhere();
      const bool collides = from.meets(to) || std::ranges::any_of(members, [&](const auto& m) {
                              return to.meets(m.first) || to.meets(m.second) || from.meets(m.second);
                            });
      CAPTURE(seed, i, from.shape.text(), to.shape.text());
      const auto add = element == 1 ? add_as<1, 1> : element == 6 ? add_as<6, 2> : add_as<8, 8>;
      REQUIRE(testing::message_of<bounds_error>([&] { add(batch, from, to); }).has_value() == collides);
      ++(collides ? refused : accepted);
      if (!collides) members.emplace_back(from, to);
    }
    REQUIRE(batch.size() == members.size());
    for (const auto& [from, to] : members) testing::naive_copy(from.in->model, from.shape, to.in->model, to.shape);
    seed % 3 == 0 ? hipbuf::copy(batch) : seed % 3 == 1 ? hipbuf::copy(batch, s) : hipbuf::copy_async(batch, s);
    s.synchronize();
    CAPTURE(seed);
    for (arena& each : arenas) REQUIRE(each.real.holds(each.model));
  }
  CHECK(accepted > 10);
  CHECK(refused > 10);
}

TEST_CASE("a batch copies what its sources hold each time, and may grow between runs") {
  const hipbuf::stream s;
  ints from(5000), first(5000), second(2500);
  copy_batch batch;
  batch.add(from, first);
  hipbuf::fill(from, 1);
  hipbuf::copy_async(batch, s);
  batch.add(from.view(5000).slice(range{1, 5000, 2}), second);
  CHECK(first.to_host() == std::vector(5000, 1));
  hipbuf::copy(counting(5000), from);
  hipbuf::copy(batch);
  CHECK(first.to_host() == counting(5000));
  CHECK(second.element(2499) == 4999);
}

TEST_CASE("a refused member names the one that it meets, and leaves the batch as it was") {
  ints a = hipbuf::to_device(counting(8)), b(8), c(8);
  copy_batch batch;
  batch.add(a.first(4), b.first(4)).add(a.last(4), b.last(4));
  CHECK_REFUSED(bounds_error, "destination to add overlaps the destination of member 1",
                batch.add(c.first(1), b.last(1)));
  CHECK_REFUSED(bounds_error, "destination to add overlaps the source of member 0", batch.add(c.first(1), a.first(1)));
  CHECK_REFUSED(bounds_error, "source to add overlaps the destination of member 0", batch.add(b, c));
  CHECK_REFUSED(bounds_error, "batch_test.cpp", batch.add(a, c.first(7)));
  CHECK_REFUSED(bounds_error, "extents", batch.add(a.view(2, 4), c.view(4, 2)));
  CHECK(batch.size() == 2);
  hipbuf::copy(batch);
  CHECK(b.to_host() == counting(8));
}

TEST_CASE("a batch whose member's owner has gone is refused, and copies nothing") {
  const hipbuf::stream s;
  ints a = hipbuf::to_device(counting(8)), b = hipbuf::to_device(std::vector(8, -1));
  ints c = GENERATE(true, false) ? ints(8, s) : ints(8);
  hipbuf::pinned_buffer<int> pinned(8);
  copy_batch batch;
  batch.add(a, b).add(a, c).add(a, std::span(pinned.data(), 8));
  SECTION("freed") { c.reset(); }
  SECTION("resized") { c.resize_async(4, s); }
  SECTION("named by a bare address") { pinned.reset(); }
  CHECK_REFUSED(hipbuf::hazard_error, "stale view", hipbuf::copy_async(batch, s));
  CHECK(b.to_host() == std::vector(8, -1));
}

TEST_CASE("a batch goes with its members' memory when their owners move") {
  ints a = hipbuf::to_device(counting(8)), b(8);
  copy_batch batch;
  batch.add(a, b);
  const ints moved = std::move(b);
  const copy_batch other = std::move(batch);
  hipbuf::copy(other);
  CHECK(moved.to_host() == counting(8));
}

TEST_CASE("an empty batch, and empty members, are ordinary") {
  const hipbuf::stream s;
  ints none, one(1);
  copy_batch batch;
  hipbuf::copy_async(batch, s);
  batch.add(none, one).add(one.view(0, 3), none.view(0, 3));
  CHECK(batch.empty());
  hipbuf::copy(batch);
  CHECK_REFUSED(hipbuf::usage_error, "stream", hipbuf::copy_async(batch, hipbuf::stream_ref()));
}

TEST_CASE("a pooled member is not reused while a batch on another stream waits to read it", "[long-waits]") {
  const hipbuf::stream own = testing::non_blocking(), other = testing::non_blocking();
  hipbuf::memory_pool pool;
  ints source(64, own, pool);
  hipbuf::pinned_buffer<int> result(64);
  copy_batch batch;
  batch.add(source, result);
  hipbuf::fill(source, 1, own);
  hipbuf::copy(batch, other);
  hipbuf::fill(source, 2, own);
  testing::gate busy(other);
  hipbuf::copy_async(batch, other);
  CHECK(busy.never_waited());
  source.reset();
  ints next(64, own, pool);
  hipbuf::fill_async(next, 3, own);
  busy.open_soon();
  own.synchronize();
  other.synchronize();
  CHECK(testing::as_vector(result) == std::vector(64, 2));
}

TEST_CASE("a batch may be destroyed while it is queued") {
  const hipbuf::stream s = testing::non_blocking();
  ints a = hipbuf::to_device(counting(8)), b(8);
  hipbuf::copy_async(copy_batch().add(a.view(8).slice(range{0, 8, 2}), b.first(4)), s);
  CHECK(b.first(4).to_host(s) == std::vector{0, 2, 4, 6});
}

}  // namespace batch_test
