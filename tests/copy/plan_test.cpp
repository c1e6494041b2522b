// The planner of strided copies, against naive loops. Nothing here calls HIP.
#include <hipbuf/detail/copy/kernel_table.hpp>
#include <hipbuf/detail/copy/plan.hpp>
#include <hipbuf/detail/view/overlap.hpp>
#include <hipbuf/detail/view/section_index.hpp>

#include "support/layouts.hpp"
#include "support/testing.hpp"

namespace plan_test {

namespace detail = hipbuf::detail;
using detail::copy_shape;
using detail::method;
using detail::pitched_plan;
using detail::route;
using detail::verdict;
using testing::bytes;
using testing::layout;

constexpr std::size_t budget = 1'000'000;

detail::section section_in(bytes& memory, const layout& a) {
  return {detail::as_address(memory.data() + a.origin()), a.element, a.rank, a.extents.data(), a.strides.data()};
}

/// Does what a shape says, one run at a time.
void carry_out(copy_shape s) {
  if (s.rank == 0) return void(std::memcpy(s.to, s.from, s.run));
  const copy_shape::axis outer = s.axes[--s.rank];
  for (std::ptrdiff_t i = 0; i < detail::as_signed(outer.extent); ++i) {
    copy_shape inner = s;
    inner.from += i * outer.from;
    inner.to += i * outer.to;
    carry_out(inner);
  }
}

struct random_copy {
  explicit random_copy(std::size_t seed) : roll(seed) {
    const auto extents = testing::random_extents(roll, 6, 400);
    const std::size_t element = std::size_t{1} + roll.below(16);
    from = testing::random_slice(roll, extents, element, 4000);
    to = testing::random_slice(roll, extents, element, 4000);
    if (roll.one_in(2)) from.strides[roll.below(from.rank)] = 0;
    from.start = roll.one_in(2) ? 0 : roll.below(16);
    source = testing::noise(from.end(), seed);
    expected = destination = testing::noise(to.end(), seed + 1);
    testing::naive_copy(source, from, expected, to);
    shape = detail::shape_of_copy(section_in(source, from), section_in(destination, to));
  }

  [[nodiscard]] bool is_done() const { return destination == expected; }

  testing::dice roll;
  layout from, to;
  bytes source, destination, expected;
  copy_shape shape;
};

template <class From, class To>
copy_shape shape_of(const From& from, const To& to) {
  return detail::shape_of_copy(detail::section_of(from), detail::section_of(to));
}

/// A shape for planning alone, at no address.
copy_shape rows_of(std::size_t run, std::initializer_list<copy_shape::axis> axes) {
  copy_shape s{nullptr, nullptr, run, axes.size()};
  std::copy(axes.begin(), axes.end(), s.axes);
  return s;
}

TEST_CASE("a simplified copy moves the same bytes, and has no axis left to drop or merge") {
  for (std::size_t seed = 0; seed < 1000; ++seed) {
    const random_copy c(seed);
    CAPTURE(c.from.text(), c.to.text());
    carry_out(c.shape);
    REQUIRE(c.is_done());
    copy_shape::axis below{c.shape.run, 1, 1};
    for (const copy_shape::axis& a : std::span(c.shape.axes, c.shape.rank)) {
      const std::ptrdiff_t n = detail::as_signed(below.extent);
      REQUIRE((a.extent > 1 && a.to >= below.to && (a.from != below.from * n || a.to != below.to * n)));
      below = a;
    }
  }
}

TEST_CASE("a copy that is contiguous in any order of its axes becomes one run") {
  std::vector<float> a(120);
  std::vector<float> b(120);
  const auto twist = [](std::vector<float>& v) {
    return hipbuf::view(v, 4, 1, 5, 6)
        .permute(2, 0, 3, 1)
        .slice(hipbuf::range{4, -1, -1}, hipbuf::whole, hipbuf::whole, 0);
  };
  const copy_shape s = shape_of(twist(a), twist(b));
  CHECK(s.rank == 0);
  CHECK(s.run == sizeof(float) * 120);
  CHECK(s.to == detail::as_address(b.data()));
}

TEST_CASE("pieces keep to their limit, and make up the copy when each goes through a packed slot") {
  for (std::size_t seed = 0; seed < 600; ++seed) {
    random_copy c(seed);
    const std::size_t limit = 1 + c.shape.bytes() / 40 + c.roll.below(c.shape.bytes() >> c.roll.below(4) | 1);
    CAPTURE(c.from.text(), c.to.text(), limit);
    const detail::pieces parts(c.shape, limit);
    std::vector<std::byte> slot(limit);
    std::size_t total = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const copy_shape part = parts[i];
      REQUIRE((part.bytes() != 0 && part.bytes() <= limit));
      total += part.bytes();
      carry_out(part.packed_into(slot.data()));
      carry_out(part.unpacked_from(slot.data()));
    }
    REQUIRE(total == c.shape.bytes());
    REQUIRE(c.is_done());
    REQUIRE(parts.size() <= 1 + 4 * total / limit);
  }
}

TEST_CASE("the word is the widest that the run, the addresses and the strides allow") {
  CHECK(detail::word_size(rows_of(64, {{9, 128, -256}})) == 16);
  CHECK(detail::word_size(rows_of(12, {{9, 128, 256}})) == 4);
  CHECK(detail::word_size(rows_of(64, {{9, 128, 256}, {9, -2056, 4096}})) == 8);
  CHECK(detail::word_size(rows_of(64, {{9, 128, 67}})) == 1);
  alignas(16) std::byte memory[16];
  CHECK(detail::word_size({memory + 2, memory, 64}) == 2);
  CHECK(detail::word_size({memory, memory + 4, 64}) == 4);
}

TEST_CASE("a pitched plan names only axes that the runtime takes, and keeps off the row-by-row path") {
  std::size_t with_slices = 0;
  std::size_t interleaved = 0;
  for (std::size_t seed = 0; seed < 1000; ++seed) {
    const random_copy c(seed);
    CAPTURE(c.from.text(), c.to.text());
    const pitched_plan plan(c.shape, true);
    if (plan.rows == pitched_plan::none) continue;
    const copy_shape::axis rows = c.shape.axes[plan.rows];
    const std::ptrdiff_t ways = detail::as_signed(plan.interleave);
    REQUIRE(std::min(rows.from, rows.to) >= detail::as_signed(c.shape.run));
    REQUIRE((rows.from * ways % 4 == 0 && rows.to * ways % 4 == 0 && plan.interleave <= rows.extent));
    interleaved += ways != 1 ? 1 : 0;
    if (plan.slices == pitched_plan::none) continue;
    ++with_slices;
    const copy_shape::axis slices = c.shape.axes[plan.slices];
    REQUIRE((slices.from % rows.from == 0 && slices.to % rows.to == 0 && ways == 1));
    REQUIRE(std::min(slices.from / rows.from, slices.to / rows.to) >= detail::as_signed(rows.extent));
  }
  CHECK(with_slices > 0);
  CHECK(interleaved > 0);
}

TEST_CASE("a pitched plan makes the fewest calls that stay inside AMD's limits") {
  CHECK(pitched_plan(rows_of(40, {{10, 64, 40}, {20, 1024, 400}}), true).calls == 1);
  CHECK(pitched_plan(rows_of(40, {{10, 64, 40}, {20, 1000, 400}}), true).calls == 10);
  CHECK(pitched_plan(rows_of(1, {{1'000'000, 3, 1}}), true).calls == 4);
  CHECK(pitched_plan(rows_of(1, {{1'000'000, 3, 1}}), false).calls == 1);
  CHECK(pitched_plan(rows_of(8, {{5, INT32_MAX - 1, 8}}), false).calls == 1);
  CHECK(pitched_plan(rows_of(8, {{5, INT32_MAX, 8}}), false).calls == 5);
  CHECK(pitched_plan(rows_of(8, {{8, (1 << 30) + 1, 8}}), true).calls == 8);
  CHECK(pitched_plan(rows_of(8, {{4, 16, 8}, {3, std::ptrdiff_t{1} << 31, 32}}), false).calls == 3);
}

TEST_CASE("the method suits the shape, the route and whether there are kernels") {
  const copy_shape face = rows_of(8, {{256, 2048, 8}});
  const copy_shape turned = rows_of(8, {{512, 4096, 8}, {512, 8, 4096}});
  CHECK(detail::choose_method(rows_of(4096, {}), route::within_device, true) == method::linear);
  CHECK(detail::choose_method(face, route::within_device, true) == method::kernel);
  CHECK(detail::choose_method(turned, route::within_device, true) == method::kernel);
  CHECK(detail::choose_method(face, route::within_device, false) == method::pitched);
  CHECK(detail::choose_method(face, route::to_pinned, false) == method::pitched);
  CHECK(detail::choose_method(face, route::with_pageable, true) == method::staged);
  CHECK(detail::choose_method(face, route::between_devices, true) == method::relay);
  CHECK(detail::choose_method(face, route::within_host, true) == method::host_loop);
}

TEST_CASE("an index of sections offers every one that another overlaps") {
  bytes memory(1 << 16);
  std::size_t overlaps = 0;
  for (std::size_t seed = 0; seed < 60; ++seed) {
    testing::dice roll(seed);
    detail::section_index<> index;
    std::vector<layout> members;
    for (std::size_t n = 0; n < 30; ++n) {
      const bool is_like_another = n != 0 && roll.one_in(2);
      layout a = is_like_another
                     ? members[roll.below(n)]
                     : testing::random_tangle(roll, testing::random_extents(roll, 3, 24), 1 + roll.below(4));
      a.start = roll.below(std::size_t{16} << seed % 10);
      const bool written = n % 3 != 0;
      std::vector<bool> offered(n);
      index.each_near(section_in(memory, a), written, [&](std::size_t i) { offered.at(i) = true; });
      for (std::size_t i = 0; i < n; ++i) {
        if ((!written && i % 3 == 0) || !testing::naive_overlap(a, members[i])) continue;
        CAPTURE(seed, a.text(), members[i].text());
        REQUIRE(offered[i]);
        ++overlaps;
      }
      index.add(section_in(memory, a), written, n);
      members.push_back(a);
    }
  }
  CHECK(overlaps > 1000);
}

TEST_CASE("an index of a matrix's columns offers only the column that is asked for") {
  bytes memory(1 << 16);
  const auto matrix = hipbuf::view(memory, 16, 4096);
  detail::section_index<> index;
  for (std::size_t j = 0; j < 4096; ++j) index.add(detail::section_of(matrix.slice(hipbuf::whole, j)), true, j);
  std::vector<std::size_t> offered;
  index.each_near(detail::section_of(matrix.slice(hipbuf::whole, 1234)), true,
                  [&](std::size_t j) { offered.push_back(j); });
  CHECK(offered == std::vector<std::size_t>{1234});
}

TEST_CASE("the verdicts on overlap and repeats are those of a search through every element") {
  bytes memory(1 << 16);
  std::size_t overlaps = 0;
  std::size_t repeats = 0;
  constexpr std::size_t trials = 4000;
  for (std::size_t seed = 0; seed < trials; ++seed) {
    testing::dice roll(seed);
    const std::size_t element = 1 + roll.below(4);
    const layout a = testing::random_tangle(roll, testing::random_extents(roll, 5, 48), element);
    const layout b = testing::random_tangle(roll, testing::random_extents(roll, 5, 48), element);
    CAPTURE(a.text(), b.text());
    const bool shared = testing::naive_overlap(a, b);
    const bool twice = testing::naive_repeats(a);
    overlaps += shared ? 1 : 0;
    repeats += twice ? 1 : 0;
    REQUIRE(detail::overlap(section_in(memory, a), section_in(memory, b), budget) ==
            (shared ? verdict::yes : verdict::no));
    REQUIRE(detail::repeats(section_in(memory, a), budget) == (twice ? verdict::yes : verdict::no));
  }
  CHECK((overlaps > trials / 10 && overlaps < trials * 9 / 10));
  CHECK((repeats > trials / 10 && repeats < trials * 9 / 10));
}

TEST_CASE("slices of one large array are told apart in a few steps") {
  using hipbuf::range;
  using hipbuf::whole;
  double origin = 0;  // only addresses are compared
  const hipbuf::host_view<double, 3> grid(&origin, 1001, 1003, 1005);
  const auto overlap = [](const auto& a, const auto& b) {
    return detail::overlap(detail::section_of(a), detail::section_of(b), 50);
  };
  CHECK(overlap(grid.slice(whole, whole, 0), grid.slice(whole, whole, 1004)) == verdict::no);
  CHECK(overlap(grid.slice(whole, range{0, 2}, whole), grid.slice(whole, range{2, 4}, whole)) == verdict::no);
  CHECK(overlap(grid.slice(whole, whole, range{0, 1004, 2}), grid.slice(whole, whole, range{1, 1005, 2})) ==
        verdict::no);
  CHECK(overlap(grid.slice(whole, 7, whole), grid.slice(whole, whole, 9)) == verdict::yes);
}

TEST_CASE("a search that runs out of steps says so, and does not guess") {
  detail::bounded_sum sum;
  for (const std::size_t step : {1009U, 1013U, 1019U, 1021U, 1031U, 1033U}) sum.add(step, 3);
  detail::bounded_sum same = sum;
  CHECK(sum.reaches(8700, 5) == verdict::undecided);
  CHECK(same.reaches(8700, budget) == verdict::no);
}

TEST_CASE("the kernels' division by multiplication is exact below 2^31") {
  testing::dice roll(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto d = static_cast<unsigned>(1 + roll.below(std::size_t{INT32_MAX} >> roll.below(31)));
    const unsigned multiple = INT32_MAX / d * d;
    for (const unsigned n : {0U, d - 1, d, multiple - 1, multiple, unsigned{INT32_MAX}}) {
      unsigned quotient = n;
      const unsigned remainder = detail::divisor(d).split(quotient);
      if (quotient != n / d || remainder != n % d) FAIL(n << " by " << d);
    }
  }
}

}  // namespace plan_test
