// Fills of contiguous memory. This file has no kernels, so that it also runs in a program without any.
#include <cmath>
#include <cstring>
#include <span>

#include "support/gate.hpp"
#include "support/resources.hpp"
#include "support/testing.hpp"

namespace fill_test {

using hipbuf::device_buffer;
using hipbuf::pinned_buffer;
using hipbuf::usage_error;
using ints = std::vector<int>;

/// Fills `n` values at each of several byte offsets, and checks them and the bytes around them.
template <class Owner>
void check_fill(std::string_view value,
                void (*fill)(Owner& bytes, std::size_t offset, std::size_t n, std::string_view)) {
  const std::size_t most = testing::sized(20000, std::max<std::size_t>(2000, 7 * value.size()));
  Owner bytes(most + 64);
  std::string found(bytes.size(), ' ');
  for (const std::size_t n : {std::size_t{1}, std::size_t{2}, std::size_t{7}, most / value.size()}) {
    for (const std::size_t offset : {0U, 1U, 2U, 4U, 15U}) {
      if (testing::slow_device && (n == 2 || (n != 7 && offset > 1))) continue;
      std::string expected(offset, '?');
      for (std::size_t i = 0; i < n; ++i) expected += value;
      expected.resize(bytes.size(), '?');
      hipbuf::fill(bytes, '?');
      fill(bytes, offset, n, value);
      hipbuf::copy(bytes, found);
      CAPTURE(value.size(), n, offset);
      CHECK((found == expected));
    }
  }
}

template <class Owner, std::size_t Size>
void fill_with_blob(Owner& bytes, std::size_t offset, std::size_t n, std::string_view value) {
  testing::blob<Size> element{};
  std::memcpy(&element, value.data(), value.size());
  hipbuf::fill(bytes.subspan(offset, n * Size).template as<testing::blob<Size>>(), element);
}

template <class Owner, std::size_t... Sizes>
void check_sizes() {
  const auto value = testing::blob<2000>::numbered(3);
  (check_fill<Owner>({reinterpret_cast<const char*>(value.bytes), Sizes}, fill_with_blob<Owner, Sizes>), ...);
}

TEST_CASE("a value of any size fills device memory at any offset, and nothing around it") {
  check_sizes<device_buffer<char>, 1, 2, 3, 4, 8, 12, 16, 24, 31, 33, 512, 1031>();
}

TEST_CASE("a value of any size fills pinned and managed memory") {
  check_sizes<pinned_buffer<char>, 1, 3, 1031>();
  check_sizes<hipbuf::managed_buffer<char>, 1, 4, 12>();
}

TEST_CASE("a value that repeats inside itself, or nearly does, is filled whole") {
  for (const char* value : {"aaaaaaaaaaaa", "abababababab", "abcabcabcabc", "abcdabcdabcd", "abcdefabcdef",
                            "aaaaaaaaaaab", "abcdeabcdeab"}) {
    check_fill<device_buffer<char>>(value, fill_with_blob<device_buffer<char>, 12>);
  }
}

TEST_CASE("a fill keeps every bit of a floating-point value, and converts its argument") {
  device_buffer<double> buffer(100);
  hipbuf::fill(buffer, -0.0);
  CHECK(std::signbit(buffer.to_host().back()));
  hipbuf::fill(buffer, 3);
  CHECK(buffer.to_host() == std::vector<double>(100, 3));
}

TEST_CASE("a host range is filled, even from one of its own elements") {
  ints host = testing::counting(10000, 1000);
  hipbuf::fill(host, host[5]);
  CHECK((host == ints(10000, 1005)));
}

TEST_CASE("fill_async does not wait, and has no more need of the value") {
  using wide = testing::blob<1031>;
  const hipbuf::stream s = testing::non_blocking();
  device_buffer<int> small(100);
  device_buffer<double> medium(100);
  device_buffer<wide> large(10);
  pinned_buffer<wide> pinned(10);
  wide value = wide::numbered(1);
  const auto fill_all = [&](int number) {
    hipbuf::fill_async(pinned, value, s);
    hipbuf::fill_async(small, number, s);
    hipbuf::fill_async(medium, number, s);
    hipbuf::fill_async(large, value, s);
  };
  fill_all(1);  // a kernel's first launch may wait while it is loaded
  s.synchronize();

  testing::gate busy(s);
  value = wide::numbered(2);
  fill_all(2);
  value = wide::numbered(3);
  CHECK(busy.never_waited());
  busy.open();
  CHECK(small.to_host(s) == ints(100, 2));
  CHECK(medium.to_host(s) == std::vector<double>(100, 2));
  CHECK((large.to_host(s) == std::vector(10, wide::numbered(2))));
  CHECK((pinned.to_host(s) == std::vector(10, wide::numbered(2))));
}

TEST_CASE("fill_async of pageable memory is complete when it returns") {
  const hipbuf::stream s;
  ints host(100);
  hipbuf::fill_async(host, 4, s);
  CHECK(host == ints(100, 4));
}

TEST_CASE("a waiting fill comes after earlier work, and is complete for any stream") {
  const hipbuf::stream s = testing::non_blocking();
  const hipbuf::stream reader = testing::non_blocking();
  device_buffer<int> buffer(100);
  testing::gate busy(s);
  hipbuf::fill_async(buffer, 1, s);
  busy.open_soon();
  GENERATE(true, false) ? hipbuf::fill(buffer, 2) : hipbuf::fill(buffer, 2, s);
  CHECK(buffer.to_host(reader) == ints(100, 2));
  s.synchronize();
  CHECK(buffer.to_host(reader) == ints(100, 2));
}

TEST_CASE("a fill of pinned memory does not overtake its queued upload") {
  const hipbuf::stream s = testing::non_blocking();
  device_buffer<int> buffer(100);
  pinned_buffer<int> pinned(100);
  hipbuf::fill(pinned, 1);
  testing::gate busy(s);
  hipbuf::copy_async(pinned, buffer, s);
  busy.open_soon();
  hipbuf::fill(pinned, 2);
  CHECK(buffer.to_host(s) == ints(100, 1));
}

TEST_CASE("a refused fill leaves the memory unchanged") {
  auto buffer = hipbuf::to_device(ints(4, 1));
  ints host(4, 1);
  CHECK_REFUSED(usage_error, "is a host range", hipbuf::fill(std::span(buffer.data(), 4), 0));
  if (!testing::reaches_pageable_memory())
    CHECK_REFUSED(usage_error, "is not device memory", hipbuf::fill(hipbuf::device_span(host.data(), 4), 0));
  CHECK_REFUSED(usage_error, "the stream is empty", hipbuf::fill_async(buffer, 0, hipbuf::stream_ref()));
  CHECK(buffer.to_host() == ints(4, 1));
  CHECK(host == ints(4, 1));
}

}  // namespace fill_test
