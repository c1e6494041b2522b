// Integers at the ends of their types, as bounds of a range and as values of a fill.
#include <atomic>
#include <cstdint>
#include <limits>

#include "support/testing.hpp"

namespace integer_edges_test {

using hipbuf::bounds_error;
using hipbuf::range;

TEMPLATE_TEST_CASE("an axis of any extent is reversed with bounds of any type", "", unsigned char, int, unsigned,
                   std::size_t) {
  std::vector<int> values = testing::counting(3);
  for (TestType n = 0; n < 4; ++n) {
    const auto axis = hipbuf::view(values, n);
    const auto reversed = axis.slice(range{n - 1, -1, -1});
    REQUIRE(reversed.size() == static_cast<std::size_t>(n));
    if (n != 0) CHECK((reversed(0) == static_cast<int>(n) - 1 && reversed(n - 1) == 0));
  }
}

TEST_CASE("a bound that has wrapped is refused on the way up") {
  std::vector<int> values(3);
  CHECK_REFUSED(bounds_error, "does not fit", range{std::size_t{0} - 1, 2});
  CHECK_REFUSED(bounds_error, "does not fit", range{std::size_t{0} - 2, -1, -1});
  CHECK_REFUSED(bounds_error, "outside an extent", hipbuf::view(values, 3).slice(range{0U - 1, 2}));
}

template <class Element, class Value>
Element filled(Value value) {
  std::vector<Element> one(1);
  hipbuf::fill(one, value);
  return one[0];
}

TEST_CASE("a fill takes any number that fits its elements, and all bits set") {
  CHECK(filled<std::uint8_t>(255) == 255);
  CHECK(filled<std::int8_t>(-128) == -128);
  CHECK(filled<std::uint8_t>(-1) == 255);
  CHECK(filled<std::uint64_t>(-1) == UINT64_MAX);
  CHECK(filled<std::uint16_t>(~std::size_t{0}) == 65535);
  CHECK(filled<int>(0xDEADBEEF) == static_cast<int>(0xDEADBEEF));
  CHECK(filled<char>(0xAB) == '\xAB');

  CHECK(filled<int>(true) == 1);
}

TEST_CASE("a fill refuses a number that does not fit, and changes nothing") {
  const hipbuf::stream s;
  auto bytes = hipbuf::to_device(std::vector<unsigned char>{1, 2});
  CHECK_REFUSED(bounds_error, "fill with 300, which does not fit in unsigned 8-bit elements", hipbuf::fill(bytes, 300));
  CHECK_REFUSED(bounds_error, "fill_async with -2,", hipbuf::fill_async(bytes.view(2), -2, s));
  CHECK(bytes.to_host() == std::vector<unsigned char>{1, 2});
  CHECK_REFUSED(bounds_error, "signed 8-bit", filled<std::int8_t>(128));
  CHECK_REFUSED(bounds_error, "1099511627776", filled<int>(1LL << 40));
  CHECK_REFUSED(bounds_error, "-2", filled<std::size_t>(-2));
}

TEST_CASE("a fill checks an object that stands for a number as it does the number") {
  CHECK(filled<std::uint8_t>(std::integral_constant<long, 200>()) == 200);
  CHECK_REFUSED(bounds_error, "300", filled<std::uint8_t>(std::integral_constant<int, 300>()));
  std::vector<int> one(1);
  std::atomic<long long> counter{7};
  hipbuf::fill(one, counter);
  counter = 1LL << 40;
  CHECK_REFUSED(bounds_error, "1099511627776", hipbuf::fill(one, counter));
  CHECK(one[0] == 7);
}

}  // namespace integer_edges_test
