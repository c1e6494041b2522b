// Copies and fills of strided sections. This file is also built without the library's kernels, so it has none.
#include <utility>

#include "support/gate.hpp"
#include "support/places.hpp"
#include "support/resources.hpp"

namespace section_test {

using hipbuf::bounds_error;
using hipbuf::column_major;
using hipbuf::range;
using hipbuf::whole;
using testing::blob;
using testing::bytes;
using testing::layout;
using testing::memory;
using testing::place;
using testing::places;
using testing::view_in;

/// The typed calls for one size of element. With no stream they take the form that waits.
struct mover {
  std::size_t element;
  void (*copy)(memory&, const layout&, memory&, const layout&, const hipbuf::stream_ref&);
  void (*fill)(memory&, const layout&, const bytes&, const hipbuf::stream_ref&);
};

template <std::size_t Size>
mover mover_of() {
  return {Size,
          [](memory& source, const layout& from, memory& destination, const layout& to, const hipbuf::stream_ref& s) {
            source.visit([&](auto in) {
              destination.visit([&](auto out) {
                const auto a = view_in<blob<Size>>(in, from);
                const auto b = view_in<blob<Size>>(out, to);
                s ? hipbuf::copy_async(a, b, s) : hipbuf::copy(a, b);
              });
            });
          },
          [](memory& destination, const layout& to, const bytes& pattern, const hipbuf::stream_ref& s) {
            blob<Size> value{};
            std::memcpy(&value, pattern.data(), Size);
            destination.visit([&](auto out) {
              const auto b = view_in<blob<Size>>(out, to);
              s ? hipbuf::fill_async(b, value, s) : hipbuf::fill(b, value);
            });
          }};
}

constexpr std::size_t guard = 64;

/// A source and a destination in each place.
struct bench {
  explicit bench(std::size_t n) {
    sources.reserve(std::size(places));
    destinations.reserve(std::size(places));
    for (const place where : places) {
      sources.emplace_back(where, n + 3 * guard, s);
      destinations.emplace_back(where, n + 3 * guard, s);
    }
  }

  /// Whether the destination, its gaps and its guards end up as the naive loop leaves them.
  bool copies(const mover& m, place source, const layout& from, place destination, const layout& to, bool async) {
    memory& in = sources[static_cast<std::size_t>(source)];
    memory& out = destinations[static_cast<std::size_t>(destination)];
    const bytes values = testing::noise(from.end(), ++round);
    bytes expected = testing::noise(to.end() + guard, ++round);
    in.write(values);
    out.write(expected);
    m.copy(in, from, out, to, async ? s : hipbuf::stream_ref());
    if (async) s.synchronize();
    testing::naive_copy(values, from, expected, to);
    return out.holds(expected) && in.holds(values);
  }

  bool fills(const mover& m, place destination, const layout& to, const bytes& value, bool async) {
    memory& out = destinations[static_cast<std::size_t>(destination)];
    bytes expected = testing::noise(to.end() + guard, ++round);
    out.write(expected);
    m.fill(out, to, value, async ? s : hipbuf::stream_ref());
    if (async) s.synchronize();
    testing::naive_copy(value, {to.extents, {}, to.element}, expected, to);
    return out.holds(expected);
  }

  hipbuf::stream s = testing::non_blocking();
  std::vector<memory> sources, destinations;
  std::size_t round = 0;
};

/// Every pair of places in turn, with random shapes.
void check_random_sections(const mover& m) {
  constexpr std::size_t most = 12'000;
  constexpr std::size_t n = std::size(places);
  bench b(most * m.element);
  for (std::size_t trial = 0; trial < testing::sized(8, 2) * n * n; ++trial) {
    testing::dice roll(1000 * m.element + trial);
    auto extents = testing::random_extents(roll, trial % 5 == 0 ? 9 : 4, testing::sized(800, 200));
    if (roll.one_in(25)) extents[roll.below(layout::rank)] = 0;
    layout from = testing::random_slice(roll, extents, m.element, most);
    layout to = testing::random_slice(roll, extents, m.element, most);
    for (std::ptrdiff_t& stride : from.strides) stride = roll.one_in(12) ? 0 : stride;
    for (layout* side : {&from, &to}) side->start = guard + (roll.one_in(3) ? roll.below(16) : 0);
    const place source = places[trial % n];
    const place destination = places[trial / n % n];
    const bool async = roll.one_in(2);
    CAPTURE(trial, name(source), from.text(), name(destination), to.text(), async);
    REQUIRE(b.copies(m, source, from, destination, to, async));
    if (!roll.one_in(3)) continue;
    REQUIRE(
        b.fills(m, destination, to, roll.one_in(4) ? bytes(m.element, 7) : testing::noise(m.element, trial), async));
  }
}

TEST_CASE("random sections of 1-byte elements copy and fill as a loop does") { check_random_sections(mover_of<1>()); }
TEST_CASE("random sections of 3-byte elements copy and fill as a loop does") { check_random_sections(mover_of<3>()); }
TEST_CASE("random sections of 12-byte elements copy and fill as a loop does") { check_random_sections(mover_of<12>()); }
TEST_CASE("random sections of 16-byte elements copy and fill as a loop does") { check_random_sections(mover_of<16>()); }

/// An array of that many bytes an element, with the given axes first.
layout array_of(std::size_t element, std::initializer_list<std::pair<std::size_t, std::ptrdiff_t>> axes) {
  layout result{{}, {}, element, guard};
  result.extents.fill(1);
  std::size_t i = 0;
  for (const auto& [extent, stride] : axes) result.extents[i] = extent, result.strides[i++] = stride;
  return result;
}

TEST_CASE("transposes with ragged tiles are right for every width of word") {
  bench b(std::size_t{67} * 70 * 2 * 16);
  for (const std::ptrdiff_t word : {1, 2, 4, 8, 16}) {
    const auto size = static_cast<std::size_t>(word);
    const layout from = array_of(1, {{size, 1}, {67, word}, {2, -67 * word}, {70, 134 * word}});
    const layout to = array_of(1, {{size, 1}, {67, 70 * word}, {2, 4690 * word}, {70, word}});
    CAPTURE(word);
    CHECK(b.copies(mover_of<1>(), place::device, from, word == 4 ? place::pinned : place::device, to, true));
  }
}

TEST_CASE("a copy of rank 15 in which no two axes merge is right") {
  layout from = array_of(1, {});
  from.extents.fill(2);
  layout to = from;
  for (std::size_t i = 0; i < layout::rank; ++i) {
    from.strides[i] = std::ptrdiff_t{1} << i;
    to.strides[i] = std::ptrdiff_t{1} << (layout::rank - 1 - i);
  }
  CHECK(bench(1 << 15).copies(mover_of<1>(), place::device, from, place::device, to, false));
}

/// Ranges and then an order of axes, so that every named section has one type.
struct cut {
  range a{0, 7}, b{0, 9}, c{0, 11}, d{0, 13}, e{0, 15};
  bool reversed = false;

  template <class View>
  View operator()(const View& v) const {
    const View section = v.slice(a, b, c, d, e);
    return reversed ? section.permute(4, 3, 2, 1, 0) : section;
  }
};

/// Takes a section of a 7x9x11x13x15 Fortran array to each kind of memory, and back into a blank array.
void check_named_section(const cut& section) {
  constexpr std::size_t size = std::size_t{7} * 9 * 11 * 13 * 15;
  static const auto values = testing::counting(size);
  const auto shaped = [&](auto& owner) { return section(hipbuf::view(owner, column_major, 7, 9, 11, 13, 15)); };
  const auto picked = shaped(values);
  std::vector<int> packed_values;
  std::vector<int> restored(size, -1);
  for (std::size_t n = 0; n < picked.size(); ++n) {
    std::size_t i[5];
    for (std::size_t axis = 0, rest = n; axis < 5; rest /= picked.extent(axis++)) i[axis] = rest % picked.extent(axis);
    packed_values.push_back(picked(i[0], i[1], i[2], i[3], i[4]));
    restored[static_cast<std::size_t>(packed_values.back())] = packed_values.back();
  }
  const auto field = hipbuf::to_device(values);
  hipbuf::device_buffer<int> blank(size);
  const auto through = [&](auto&& owner) {
    const auto packed = hipbuf::view(owner, column_major, picked.extent(0), picked.extent(1), picked.extent(2),
                                     picked.extent(3), picked.extent(4));
    hipbuf::copy(shaped(field), packed);
    std::vector<int> found(picked.size());
    hipbuf::copy(owner, found);
    hipbuf::fill(blank, -1);
    hipbuf::copy(packed, shaped(blank));
    return found == packed_values && blank.to_host() == restored;
  };
  CHECK(through(hipbuf::device_buffer<int>(picked.size())));
  CHECK(through(hipbuf::pinned_buffer<int>(picked.size())));
  CHECK(through(std::vector<int>(picked.size())));
}

TEST_CASE("sections of a column-major 7x9x11x13x15 array go out and come back") {
  SECTION("the face across the fastest axis") { check_named_section(cut{.a = {6, 7}}); }
  SECTION("a face across a middle axis") { check_named_section(cut{.c = {4, 5}}); }
  SECTION("the face across the slowest axis") { check_named_section(cut{.e = {14, 15}}); }
  SECTION("the interior") { check_named_section(cut{{1, 6}, {1, 8}, {1, 10}, {1, 12}, {1, 14}}); }
  SECTION("a line") { check_named_section(cut{{3, 4}, {4, 5}, {5, 6}, {0, 13}, {7, 8}}); }
  SECTION("one element") { check_named_section(cut{{6, 7}, {8, 9}, {10, 11}, {12, 13}, {14, 15}}); }
  SECTION("steps on every axis") { check_named_section(cut{{0, 7, 2}, {1, 9, 3}, {0, 11, 5}, {2, 13, 2}, {0, 15, 7}}); }
  SECTION("axes walked down") { check_named_section(cut{.a = {6, -1, -1}, .d = {12, 0, -4}, .e = {3, 1, -1}}); }
  SECTION("the axes in reverse order") { check_named_section(cut{.c = {0, 2}, .d = {5, 7}, .reversed = true}); }
}

TEST_CASE("views of rank 0 copy one element, and views of rank 1 copy to and from ranges") {
  auto buffer = hipbuf::to_device(testing::counting(6));
  const auto grid = buffer.view(2, 3);
  int one = -1;
  hipbuf::copy(grid.slice(1, 1), hipbuf::host_view<int, 0>(&one));
  CHECK(one == 4);
  hipbuf::fill(grid.slice(0, 1), 9);
  hipbuf::copy(std::vector{7, 8}, grid.slice(whole, 2));
  CHECK(buffer.to_host() == std::vector{0, 9, 7, 3, 4, 8});
  CHECK_REFUSED(bounds_error, "extents [1] into one of [2]", hipbuf::copy(std::vector{7}, grid.slice(whole, 2)));
  CHECK_THROWS_AS(hipbuf::copy(hipbuf::device_view<int, 0>(), grid.slice(0, 0)), bounds_error);
}

TEST_CASE("unequal extents are refused with both shapes, and nothing is written") {
  const auto values = testing::counting(24);
  auto buffer = hipbuf::to_device(std::vector<int>(24, -1));
  const auto source = hipbuf::view(values, 4, 6);
  CHECK_REFUSED(bounds_error, "extents [4, 6] into one of [6, 4]", hipbuf::copy(source, buffer.view(6, 4)));
  CHECK_REFUSED(bounds_error, "section_test.cpp:", hipbuf::copy(source, buffer.view(4, 5)));
  CHECK_REFUSED(bounds_error, "[0, 6] into one of [0, 4]", hipbuf::copy(hipbuf::view(values, 0, 6), buffer.view(0, 4)));
  CHECK(buffer.to_host() == std::vector<int>(24, -1));
}

TEST_CASE("a source may repeat elements, and a destination may not") {
  auto source = hipbuf::to_device(testing::counting(6));
  auto buffer = hipbuf::to_device(std::vector<int>(6, -1));
  const auto packed = source.view(2, 3);
  CHECK_REFUSED(bounds_error, "repeats elements", hipbuf::copy(packed, buffer.view({2, 3}, {0, 1})));
  CHECK_REFUSED(bounds_error, "repeats elements", hipbuf::copy(packed, buffer.view({2, 3}, {2, 1})));
  CHECK_REFUSED(bounds_error, "repeats elements", hipbuf::fill(buffer.view({2, 3}, {2, 1}), 0));
  CHECK(buffer.to_host() == std::vector<int>(6, -1));
  hipbuf::copy(source.view({2, 3}, {0, 2}), buffer.view(2, 3));
  CHECK(buffer.to_host() == std::vector{0, 2, 4, 0, 2, 4});
  hipbuf::copy(source.view({2, 3}, {1, 1}), buffer.view(2, 3));
  CHECK(buffer.to_host() == std::vector{0, 1, 2, 1, 2, 3});
}

TEST_CASE("a periodic halo is filled from the other side of the same array") {
  auto buffer = hipbuf::to_device(testing::counting(std::size_t{6} * 6 * 6));
  const hipbuf::stream s;
  auto grid = buffer.view(6, 6, 6);
  for (int axis = 0; axis < 3; ++axis, grid = grid.permute(1, 2, 0)) {
    hipbuf::copy_async(grid.slice(4, whole, whole), grid.slice(0, whole, whole), s);
    hipbuf::copy_async(grid.slice(1, whole, whole), grid.slice(5, whole, whole), s);
  }
  std::vector<int> expected = testing::counting(216);
  const auto wrap = [](int i) { return (i + 3) % 4 + 1; };
  for (int& i : expected) i = 36 * wrap(i / 36) + 6 * wrap(i / 6 % 6) + wrap(i % 6);
  CHECK(buffer.to_host(s) == expected);
  const auto face = grid.slice(0, whole, whole);
  CHECK_REFUSED(bounds_error, "overlap", hipbuf::copy(face, face.permute(1, 0)));
  CHECK_REFUSED(bounds_error, "overlap", hipbuf::copy(face, grid.slice(whole, 0, whole)));
}

TEST_CASE("within one array, a copy is refused exactly when elements are shared, and is right otherwise") {
  const mover m = mover_of<3>();
  bench b(1 << 14);
  std::size_t refused = 0;
  constexpr std::size_t trials = testing::sized(600, 120);
  for (std::size_t trial = 0; trial < trials; ++trial) {
    testing::dice roll(trial);
    const auto extents = testing::random_extents(roll, 4, 12);
    const layout from = testing::random_tangle(roll, extents, m.element);
    const layout to = testing::random_tangle(roll, extents, m.element);
    memory& array = b.destinations[trial % std::size(places)];
    CAPTURE(trial, from.text(), to.text());
    bytes expected = testing::noise(std::max(from.end(), to.end()) + guard, trial);
    array.write(expected);
    if (testing::naive_overlap(from, to) || testing::naive_repeats(to)) {
      ++refused;
      REQUIRE_THROWS_AS(m.copy(array, from, array, to, {}), bounds_error);
    } else {
      m.copy(array, from, array, to, {});
      testing::naive_copy(expected, from, expected, to);
    }
    REQUIRE(array.holds(expected));
  }
  CHECK((refused > trials / 10 && refused < trials * 9 / 10));
}

TEST_CASE("sections of device and pinned memory are queued in order, and the host does not wait") {
  const hipbuf::stream s = testing::non_blocking();
  hipbuf::device_buffer<int> first(12);
  hipbuf::device_buffer<int> second(12);
  hipbuf::pinned_buffer<int> in(12);
  hipbuf::pinned_buffer<int> out(12);
  const auto queue = [&] {
    hipbuf::copy_async(in.view(3, 4).permute(1, 0), first.view(4, 3), s);
    hipbuf::fill_async(first.view(4, 3).slice(whole, 1), -1, s);
    hipbuf::copy_async(first.view(4, 3).slice(range{3, -1, -1}, whole), second.view(4, 3), s);
    hipbuf::copy_async(second.view(4, 3), out.view(3, 4).permute(1, 0), s);
    hipbuf::fill_async(out.view(3, 4).slice(whole, 0), -2, s);
  };
  hipbuf::fill(in, 0);
  queue();  // whatever is allocated or loaded on first use
  s.synchronize();
  hipbuf::copy(testing::counting(12), in);
  testing::gate gate(s);
  queue();
  CHECK(gate.never_waited());
  gate.open();
  s.synchronize();
  CHECK(testing::as_vector(out) == std::vector{-2, 2, 1, 0, -2, -1, -1, -1, -2, 10, 9, 8});
}

TEST_CASE("a pageable section is not touched after copy_async returns") {
  const hipbuf::stream s = testing::non_blocking();
  hipbuf::device_buffer<int> buffer(3);
  auto values = testing::counting(6);
  hipbuf::copy_async(hipbuf::view(values, 3, 2).slice(whole, 1), buffer, s);
  values.assign(6, -1);
  hipbuf::copy_async(buffer, hipbuf::view(values, 3, 2).slice(whole, 0), s);
  CHECK(values == std::vector{1, -1, 3, -1, 5, -1});
}

TEST_CASE("a section that was uploaded is there at once for a non-blocking stream") {
  const hipbuf::stream s = testing::non_blocking();
  const auto values = testing::counting(6);
  hipbuf::device_buffer<int> buffer(6);
  hipbuf::copy(hipbuf::view(values, 2, 3).permute(1, 0), buffer.view(3, 2));
  CHECK(buffer.to_host(s) == std::vector{0, 3, 1, 4, 2, 5});
}

TEST_CASE("a pinned source may be dropped while the upload of its section is queued") {
  const hipbuf::stream s = testing::non_blocking();
  hipbuf::device_buffer<int> buffer(3);
  hipbuf::pinned_buffer<int> source(6);
  hipbuf::copy(testing::counting(6), source);
  hipbuf::copy(source.view(3, 2).slice(whole, 0), buffer, s);
  testing::gate gate(s);
  hipbuf::copy_async(source.view(3, 2).slice(whole, 1), buffer, s);
  gate.open_soon();
  source.reset();
  source = hipbuf::pinned_buffer<int>(6);
  std::fill(source.begin(), source.end(), -1);
  CHECK(buffer.to_host(s) == std::vector{1, 3, 5});
}

TEST_CASE("a view of the wrong kind of memory is refused") {
  hipbuf::device_buffer<int> buffer(6);
  std::vector<int> values(6);
  const hipbuf::host_view<int, 1> not_host(buffer.data(), {3}, {2});
  const hipbuf::device_view<int, 1> not_device(values.data(), {3}, {2});
  CHECK_REFUSED(hipbuf::usage_error, "is memory of device", hipbuf::fill(not_host, 0));
  if (!testing::reaches_pageable_memory())
    CHECK_REFUSED(hipbuf::usage_error, "is not device memory", hipbuf::copy(not_device, buffer.first(3)));
}

#ifdef HIPBUF_SIMULATOR
constexpr std::size_t million = 20'000;  // sim_only/section_paths_test.cpp counts the calls at full size
#else
constexpr std::size_t million = testing::sized(1'000'000, 5000);
#endif

TEST_CASE("two million rows of 12 bytes, and a million rows of one, are right in every direction") {
  bench b(48 * million);
  for (const auto& [source, destination] : {std::pair{place::device, place::device},
                                            {place::device, place::pinned},
                                            {place::pinned, place::device},
                                            {place::device, place::pageable},
                                            {place::pageable, place::device}}) {
    CAPTURE(name(source), name(destination));
    CHECK(b.copies(mover_of<1>(), source, array_of(1, {{million, 3}}), destination, array_of(1, {{million, 5}}), true));
    layout from = array_of(12, {{2 * million, 1}});
    layout to = from;
    (source == place::device ? from : to).strides[0] = 2;
    CHECK(b.copies(mover_of<12>(), source, from, destination, to, true));
  }
}

void check_padded_matrix(std::size_t rows, std::size_t columns) {
  const bytes row = testing::noise(rows + columns, 1);
  const auto values = hipbuf::to_device(row);
  hipbuf::device_buffer<unsigned char> first(rows * (columns + 1));
  hipbuf::device_buffer<unsigned char> second(rows * columns);
  const auto padded = first.view(rows, columns + 1);
  const auto section = padded.slice(whole, range{0, columns});
  hipbuf::fill(first, 1);
  hipbuf::fill(section, 2);
  bytes found(rows);
  hipbuf::copy(padded.slice(whole, columns - 1), found);
  CHECK((found == bytes(rows, 2)));

  // Row i is the values from i on.
  hipbuf::copy(values.view({rows, columns}, {1, 1}), section);
  hipbuf::copy(section, second.view(rows, columns));
  hipbuf::copy(padded.slice(whole, columns), found);
  CHECK((found == bytes(rows, 1)));
  constexpr std::size_t band = 1024;
  bytes back(band * columns);
  std::size_t wrong = 0;
  for (std::size_t top = 0; top < rows; top += band) {
    const std::size_t n = std::min(band, rows - top);
    hipbuf::copy(second.subspan(top * columns, n * columns), back);
    for (std::size_t i = 0; i < n; ++i) wrong += std::memcmp(&back[i * columns], &row[top + i], columns) != 0 ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a section of a padded matrix is filled, copied and brought back") { check_padded_matrix(1031, 67); }

#if !defined(HIPBUF_SIMULATOR) && !defined(HIPBUF_SLOW_DEVICE)  // large_test.cpp takes a slow device past 2^32
TEST_CASE("sections of more than 2^32 elements are filled, copied and brought back") {
  constexpr std::size_t rows = 65'537;
  constexpr std::size_t columns = 65'539;
  SKIP_IF(hipbuf::device::current().memory().free < 3 * rows * columns, "it needs 12 GiB of free device memory");
  check_padded_matrix(rows, columns);
}
#endif

}  // namespace section_test
