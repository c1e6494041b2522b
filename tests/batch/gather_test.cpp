// gather and scatter. This file is also built without the library's kernels, so it has none.
#include <complex>
#include <limits>

#include "support/gate.hpp"
#include "support/layouts.hpp"
#include "support/testing.hpp"

namespace gather_test {

using hipbuf::bounds_error;
using hipbuf::to_device;
using testing::counting;
using ints = hipbuf::device_buffer<int>;

template <class Element, class Index>
void check_against_loops() {
  testing::dice roll(sizeof(Element) + sizeof(Index));
  const std::size_t n =
      std::min<std::size_t>(testing::sized(2500, hipbuf::has_kernels() ? 1100 : 20), std::numeric_limits<Index>::max());
  std::vector<Element> values(n);
  for (std::size_t i = 0; i < n; ++i) values[i] = Element::numbered(i);
  std::vector<Index> indices = counting<Index>(n);
  roll.shuffle(indices);
  indices.resize(n - n / 10);
  std::vector<Element> packed(indices.size() + 1), scattered(n);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number
    const auto index = static_cast<std::size_t>(indices[i]);
    scattered[index] = packed[i] = values[index];
  }

  CAPTURE(sizeof(Element), sizeof(Index));
  const hipbuf::stream s;
  const auto list = to_device(indices);
  auto gathered = to_device(std::vector<Element>(packed.size())), target = to_device(std::vector<Element>(n));
  const auto source = to_device(values);
  hipbuf::gather_async(source, list, gathered, s);
  hipbuf::scatter(gathered, list, target);
  CHECK((gathered.to_host() == packed));
  CHECK((target.to_host() == scattered));
}

TEST_CASE("elements of any size are gathered and scattered by indices of any type") {
  check_against_loops<testing::blob<1>, signed char>();
  check_against_loops<testing::blob<2, 2>, unsigned char>();
  check_against_loops<testing::blob<3>, short>();
  check_against_loops<testing::blob<4, 4>, unsigned short>();
  check_against_loops<testing::blob<8, 8>, int>();
  check_against_loops<testing::blob<12, 4>, unsigned>();
  check_against_loops<testing::blob<16, 16>, long long>();
  check_against_loops<testing::blob<40, 8>, std::size_t>();
}

TEST_CASE("a gather may repeat an index, and either side may be pinned or managed") {
  const auto indices = to_device(std::vector{2, 2, 0});
  hipbuf::managed_buffer<int> values(3);
  hipbuf::pinned_buffer<int> packed(3);
  hipbuf::copy(std::vector{10, 11, 12}, values);
  hipbuf::gather(values, indices, packed);
  CHECK(testing::as_vector(packed) == std::vector{12, 12, 10});
}

template <class Index>
void check_bad_index(Index bad) {
  const auto indices = to_device(std::vector<Index>{3, 0, bad, 1, 4});
  ints values = to_device(counting(4, 10)), packed = to_device(std::vector(5, -1));
  const std::string text = "was given the index " + std::to_string(bad) + " at position 2, and has 4 values";
  CHECK_REFUSED(bounds_error, "gather " + text, hipbuf::gather(values, indices, packed));
  CHECK(packed.to_host() == std::vector{13, 10, -1, 11, -1});
  hipbuf::copy(counting(5, 20), packed);
  CHECK_REFUSED(bounds_error, "scatter " + text, hipbuf::scatter(packed, indices, values));
  CHECK(values.to_host() == std::vector{21, 23, 12, 20});
}

TEST_CASE("a bad index is never followed, the others are, and the first is named") {
  check_bad_index<int>(4);
  check_bad_index<signed char>(-1);
  check_bad_index<unsigned>(UINT32_MAX);
  check_bad_index<long long>(1LL << 32U);
  check_bad_index<long long>(std::numeric_limits<long long>::min());
  check_bad_index<unsigned long long>(UINT64_MAX);
}

TEST_CASE("a bad index of an _async form is thrown once, by any next wait for its stream and by no other's") {
  const hipbuf::stream s = testing::non_blocking(), other = testing::non_blocking();
  ints values = to_device(counting(4)), packed = to_device(counting(2));
  const ints indices = to_device(std::vector{1, 7});
  const std::string line = "gather_test.cpp:" + std::to_string(__LINE__ + 1) + ": gather_async was given the index 7";
  hipbuf::gather_async(values, indices, packed, s);
  hipbuf::check(hipStreamSynchronize(s.native()));
  hipbuf::declare_wait(s);
  CHECK_NOTHROW(other.synchronize());
  SECTION("the stream") { CHECK_REFUSED(bounds_error, line, s.synchronize()); }
  SECTION("a poll") { CHECK_REFUSED(bounds_error, line, s.is_done()); }
  SECTION("an event") { CHECK_REFUSED(bounds_error, line, s.record().synchronize()); }
  SECTION("the device") { CHECK_REFUSED(bounds_error, line, s.device().synchronize()); }
  SECTION("a copy on it") { CHECK_REFUSED(bounds_error, line, packed.to_host(s)); }
  SECTION("a copy of the result with no stream") { CHECK_REFUSED(bounds_error, line, packed.to_host()); }
  CHECK_NOTHROW(s.synchronize());
  hipbuf::scatter_async(packed, indices, values, s);
  CHECK_REFUSED(bounds_error, "scatter_async was given the index 7 at position 1", s.synchronize());
}

TEST_CASE("bad indices on two streams are each thrown, though one was thrown first") {
  const hipbuf::stream streams[] = {testing::non_blocking(), testing::non_blocking()};
  const ints values = to_device(counting(4)), indices = to_device(std::vector{5, 6});
  ints packed(2);
  for (std::size_t i = 0; i < 2; ++i) {
    hipbuf::gather_async(values, indices.subspan(i, 1), packed.subspan(i, 1), streams[i]);
    hipbuf::check(hipStreamSynchronize(streams[i].native()));
  }
  CHECK_REFUSED(bounds_error, "the index 6", streams[1].synchronize());
  CHECK_NOTHROW(streams[1].synchronize());
  CHECK_REFUSED(bounds_error, "the index 5", streams[0].synchronize());
}

TEST_CASE("a bad index on a stream that is never waited for goes to the error handler") {
  ints values = to_device(counting(4)), packed(1);
  const ints indices = to_device(std::vector{-3});
  const testing::reported_errors reported;
  hipbuf::gather_async(values, indices, packed, hipbuf::stream());
  CHECK(testing::contains(reported.text(), "index -3 at position 0"));
}

TEST_CASE("a gather that cannot be right is refused before it runs") {
  ints values = to_device(counting(4)), packed = to_device(counting(4)), none;
  ints indices = to_device(std::vector{1, 0, 3});
  std::vector<int> pageable(4);
  CHECK_REFUSED(bounds_error, "3 indices has only 2", hipbuf::gather(values, indices, packed.first(2)));
  CHECK_REFUSED(bounds_error, "overlap its values", hipbuf::gather(values, indices, values));
  CHECK_REFUSED(bounds_error, "overlap its indices", hipbuf::scatter(packed, indices, indices));
  CHECK_REFUSED(hipbuf::usage_error, "pinned", hipbuf::gather(values, indices, pageable));
  CHECK_REFUSED(bounds_error, "has 0 values", hipbuf::gather(none, indices, packed));
  const hipbuf::device_span<int> stale = indices;
  indices.reset();
  CHECK_REFUSED(hipbuf::hazard_error, "stale", hipbuf::gather(values, stale, packed));
  hipbuf::gather(values, none, packed);
  CHECK(packed.to_host() == counting(4));
}

TEST_CASE("with the library's kernels, a gather is only queued") {
  SKIP_IF(!hipbuf::has_kernels(), "without them the host reads the indices");
  const hipbuf::stream s = testing::non_blocking();
  ints values = to_device(counting(4)), packed(2);
  const ints indices = to_device(std::vector{3, 1});
  hipbuf::gather_async(values, indices.first(1), packed, s);
  testing::gate busy(s);
  hipbuf::gather_async(values, indices, packed, s);
  CHECK(busy.never_waited());
  busy.open();
  CHECK(packed.to_host(s) == std::vector{3, 1});
}

TEST_CASE("an element whose index a scatter repeats gets one of its sources, whole") {
  using wide = testing::blob<24, 8>;
  constexpr std::size_t n = testing::sized(5000, 300);
  std::vector<wide> sources(n);
  std::vector<int> places(n);
  for (std::size_t i = 0; i < n; ++i) {
    sources[i] = wide::numbered(i);
    places[i] = static_cast<int>(i * i % 7);
  }
  const auto packed = hipbuf::to_device(sources);
  const auto indices = hipbuf::to_device(places);
  auto values = hipbuf::to_device(std::vector<wide>(7));
  hipbuf::scatter(packed, indices, values);
  const std::vector<wide> found = values.to_host();
  for (const int place : {0, 1, 2, 4}) {
    bool is_a_source = false;
    for (std::size_t i = 0; i < n; ++i)
      is_a_source = is_a_source || (places[i] == place && sources[i] == found.at(static_cast<std::size_t>(place)));
    CHECK(is_a_source);
  }
}

// The terms are small whole numbers, so the sums are exact in any order.
template <class T, class Values = hipbuf::device_buffer<T>>
void check_sums(T unit) {
  constexpr std::size_t n = testing::sized(3000, 300);
  std::vector<T> terms(n + 1, unit), expected(11, unit);
  std::vector<short> places(n);
  Values values(expected.size());
  hipbuf::copy(expected, values);
  for (std::size_t i = 0; i < n; ++i) {
    const std::size_t place = i < 5 ? i : i * i % 11;
    places[i] = static_cast<short>(place);
    if (i % 3 == 0) terms[i] += unit;
    expected[place] += terms[i];
  }
  const hipbuf::stream s;
  const auto packed = to_device(terms);
  const auto indices = to_device(places);
  hipbuf::scatter_add_async(packed, indices, values, s);
  CHECK(values.to_host(s) == expected);
}

TEST_CASE("scatter_add adds every term of a repeated index") {
  check_sums<int>(-3);
  check_sums<std::uint64_t>(std::uint64_t{1} << 40U);
  check_sums<float>(0.5F);
  check_sums<double>(-0.25);
  check_sums<std::complex<float>>({1, -2});
  check_sums<float, hipbuf::managed_buffer<float>>(2);
  check_sums<std::complex<double>, hipbuf::managed_buffer<std::complex<double>>>({0.5, 3});
}

TEST_CASE("scatter_add skips and names a bad index, and refuses pinned values") {
  ints values = to_device(counting(3));
  const ints packed = to_device(counting(3, 10)), indices = to_device(std::vector{2, 3, 2});
  CHECK_REFUSED(bounds_error, "scatter_add was given the index 3 at position 1",
                hipbuf::scatter_add(packed, indices, values));
  CHECK(values.to_host() == std::vector{0, 1, 24});
  hipbuf::pinned_buffer<int> pinned(4);
  CHECK_REFUSED(hipbuf::usage_error, "device or managed", hipbuf::scatter_add(packed, indices, pinned));
}

TEST_CASE("a graph adds again at each launch") {
  SKIP_IF(!hipbuf::has_kernels(), "without them the host adds");
  const hipbuf::stream s;
  ints values = to_device(std::vector{0, 0});
  const ints packed = to_device(std::vector{1, 2, 4}), indices = to_device(std::vector{1, 0, 1});
  const hipbuf::graph step = hipbuf::capture(s, [&] { hipbuf::scatter_add_async(packed, indices, values, s); });
  step.launch(s);
  step.launch(s);
  CHECK(values.to_host(s) == std::vector{4, 10});
}

}  // namespace gather_test
