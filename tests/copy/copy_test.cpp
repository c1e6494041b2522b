// Copies of contiguous memory. This file has no kernels, so that it also runs in a program without any.
#include <array>
#include <complex>
#include <random>
#include <span>

#include "support/gate.hpp"
#include "support/resources.hpp"
#include "support/testing.hpp"

namespace copy_test {

using hipbuf::bounds_error;
using hipbuf::device_buffer;
using hipbuf::device_span;
using hipbuf::pinned_buffer;
using hipbuf::usage_error;
using testing::counting;
using ints = std::vector<int>;

/// Host memory that raw HIP pinned.
class foreign_pinned {
 public:
  explicit foreign_pinned(std::size_t n) : size_(n) {
    hipbuf::check(hipHostMalloc(reinterpret_cast<void**>(&data_), n * sizeof(int), hipHostMallocDefault));
    std::iota(data_, data_ + n, 0);
  }
  foreign_pinned(const foreign_pinned&) = delete;
  foreign_pinned& operator=(const foreign_pinned&) = delete;
  ~foreign_pinned() { (void)hipHostFree(data_); }

  [[nodiscard]] std::span<int> span() const { return {data_, size_}; }

 private:
  int* data_ = nullptr;
  std::size_t size_;
};

/// `n` ints in each kind of memory.
struct places {
  static constexpr std::size_t n = 300;
  static constexpr int count = 6;

  template <class Action>
  void with(int which, Action action) {
    if (which == 0) action(on_device.span());
    if (which == 1) action(managed.span());
    if (which == 2) action(device_span(untagged.data(), n));
    if (which == 3) action(pinned.span());
    if (which == 4) action(hipbuf::host_span(foreign.span().data(), n));
    if (which == 5) action(hipbuf::host_span(pageable.data(), n));
  }

  device_buffer<int> on_device{n};
  hipbuf::managed_buffer<int> managed{n};
  device_buffer<int> untagged{n};
  pinned_buffer<int> pinned{n};
  foreign_pinned foreign{n};
  ints pageable = ints(n);
};

TEST_CASE("a part of any kind of memory is copied to any other, in each manner") {
  const hipbuf::stream s = testing::non_blocking();
  places sources;
  places targets;
  std::mt19937 random(1);
  for (int round = 0; round < 3 * places::count * places::count; ++round) {
    const int manner = round % 3;
    const int from_kind = round / 3 % places::count;
    const int to_kind = round / 3 / places::count;
    const std::size_t n = 1 + random() % 100;
    const std::size_t from = random() % 200;
    const std::size_t to = random() % 200;
    ints expected(places::n, -1);
    ints found(places::n);
    sources.with(from_kind, [&](auto source) {
      targets.with(to_kind, [&](auto target) {
        hipbuf::copy(counting(places::n, round), source);
        hipbuf::copy(expected, target);
        if (manner == 0) hipbuf::copy(source.subspan(from, n), target.subspan(to));
        if (manner == 1) hipbuf::copy(source.subspan(from, n), target.subspan(to), s);
        if (manner == 2) hipbuf::copy_async(source.subspan(from, n), target.subspan(to), s);
        if (manner == 2) s.synchronize();
        hipbuf::copy(target, found);
      });
    });
    std::iota(&expected[to], &expected[to] + n, round + static_cast<int>(from));
    CAPTURE(manner, from_kind, to_kind);
    CHECK(found == expected);
  }
}

TEST_CASE("any contiguous range is a host range") {
  device_buffer<char> buffer(4);
  const char c_array[] = {'a', 'b', 'c', 'd'};
  std::array<char, 4> array{};
  std::string text(4, ' ');
  hipbuf::copy(c_array, buffer);
  hipbuf::copy(std::string_view("x"), buffer.last(1));
  hipbuf::copy(buffer, array);
  hipbuf::copy(std::span<const char, 4>(array), buffer);
  hipbuf::copy(buffer, text);
  CHECK(text == "abcx");
}

TEST_CASE("an unqualified copy or fill of complex numbers is not std's") {
  using hipbuf::copy;
  using hipbuf::fill;
  using number = std::complex<double>;
  const hipbuf::stream s;
  device_buffer<number> buffer(3);
  fill(buffer, number(1, 2), s);
  copy(std::vector<number>{{3, 4}}, buffer, s);
  CHECK(buffer.to_host() == std::vector<number>{{3, 4}, {1, 2}, {1, 2}});
}

TEST_CASE("pageable copies are right at sizes around those where staging starts", "[large-copies]") {
  const testing::scoped_setting staging("HIPBUF_STAGING", GENERATE("0", "1"));
  constexpr std::size_t mebibyte = 1 << 20;
  std::string pattern;
  for (int i = 0; i < 251; ++i) pattern += static_cast<char>(i);
  while (pattern.size() < 10 * mebibyte) pattern += pattern;
  device_buffer<char> buffer(testing::sized(10, 3) * mebibyte);
  std::size_t offset = 0;
  for (const std::size_t n : {mebibyte - 1, mebibyte, mebibyte + 1, testing::sized(9, 2) * mebibyte + 13}) {
    const auto source = std::string_view(pattern).substr(++offset, n);
    std::string found(n + 1, '?');
    hipbuf::copy(source, buffer.subspan(3));
    hipbuf::copy(buffer.subspan(3, n), found);
    CAPTURE(n);
    CHECK((found.starts_with(source) && found.back() == '?'));
  }
}

TEST_CASE("a range that is only partly pinned is copied whole") {
  constexpr std::size_t n = 1 << 16;
  ints memory = counting(n);
  const std::size_t start = GENERATE(0U, 1U, 2U) * n / 4;
  const hipbuf::pinned_region<int> region{std::span<int>(memory).subspan(start, n / 2)};
  auto buffer = hipbuf::to_device(memory);
  CHECK((buffer.to_host() == counting(n)));
  hipbuf::fill(buffer, 7);
  hipbuf::copy(buffer, memory);
  CHECK((memory == ints(n, 7)));
}

TEST_CASE("a refused copy leaves the destination unchanged") {
  const hipbuf::stream s;
  auto buffer = hipbuf::to_device(counting(1000));
  const ints too_long(1024);
  ints too_short(999, -1);
  const char* const message = "of 1024 elements (4096 bytes) into a device buffer of 1000";
  CHECK_REFUSED(bounds_error, message, hipbuf::copy(too_long, buffer));
  CHECK_REFUSED(bounds_error, message, hipbuf::copy_async(too_long, buffer, s));
  CHECK_REFUSED(bounds_error, message, buffer.copy_from(too_long, s));
  CHECK_REFUSED(bounds_error, "into a host range of 999", buffer.copy_to(too_short));
  CHECK_REFUSED(bounds_error, "into a device buffer of 0", hipbuf::copy(too_short, device_span<int>()));
  CHECK_REFUSED(usage_error, "the stream is empty", hipbuf::copy(too_short, buffer, hipbuf::stream_ref()));
  CHECK(buffer.to_host() == counting(1000));
  CHECK(too_short == ints(999, -1));
}

TEST_CASE("a copy between overlapping parts is refused, and one between neighbours is not") {
  auto buffer = hipbuf::to_device(counting(6));
  ints host = counting(6);
  CHECK_REFUSED(bounds_error, "overlap", hipbuf::copy(buffer, buffer));
  CHECK_REFUSED(bounds_error, "8 bytes apart", hipbuf::copy(buffer.first(3), buffer.subspan(2)));
  CHECK_REFUSED(bounds_error, "overlap", hipbuf::copy(buffer.subspan(2, 3), buffer));
  CHECK_REFUSED(bounds_error, "overlap", hipbuf::copy(std::span(host).subspan(1), host));
  hipbuf::copy(buffer.last(3), buffer);  // only the part that is written counts
  CHECK(buffer.to_host() == ints{3, 4, 5, 3, 4, 5});
}

TEST_CASE("memory that is not where its type says is refused") {
  auto buffer = hipbuf::to_device(counting(4));
  auto other = hipbuf::to_device(counting(4, 10));
  ints host(4, -1);
  const std::span disguised(buffer.data(), 4);
  CHECK_REFUSED(usage_error, "the source of copy is a host range", hipbuf::copy(disguised, other));
  CHECK_REFUSED(usage_error, "the source of copy is a host range", hipbuf::copy(disguised, host));
  CHECK_REFUSED(usage_error, "the destination of copy is a host range", hipbuf::copy(host, disguised));
  CHECK_REFUSED(usage_error, "wrap it in a device_span", hipbuf::to_device(disguised));
  if (!testing::reaches_pageable_memory())
    CHECK_REFUSED(usage_error, "is not device memory", hipbuf::copy(other, device_span(host.data(), 4)));
  CHECK(buffer.to_host() == counting(4));
  CHECK(host == ints(4, -1));
  CHECK(hipGetLastError() == hipSuccess);
}

TEST_CASE("copy_async does not wait for pinned memory, whoever pinned it") {
  constexpr std::size_t n = 1 << 16;
  const hipbuf::stream s = testing::non_blocking();
  const foreign_pinned foreign(n);
  device_buffer<int> first(n);
  device_buffer<int> second(n);
  hipbuf::managed_buffer<int> managed(16);
  pinned_buffer<int> pinned(n);
  ints registered(n);
  const hipbuf::pinned_region region(registered);

  testing::gate busy(s);
  hipbuf::copy_async(foreign.span(), first, s);
  hipbuf::copy_async(first, second, s);
  hipbuf::copy_async(second, std::span(pinned.data(), n), s);
  hipbuf::copy_async(pinned, registered, s);
  CHECK(busy.never_waited());
  busy.open();
  hipbuf::copy_async(first.first(16), managed, s);
  s.synchronize();
  CHECK((registered == counting(n)));
  CHECK(testing::as_vector(managed) == counting(16));
}

TEST_CASE("copy_async does not touch pageable memory after it returns") {
  const hipbuf::stream s = testing::non_blocking();
  const std::size_t n = GENERATE(16U, 1U << 19);
  device_buffer<int> buffer(n);
  ints host(n, 1);
  {
    testing::gate busy(s);
    busy.open_soon();
    hipbuf::copy_async(host, buffer, s);
    host.front() = host.back() = -1;
  }
  testing::gate busy(s);
  busy.open_soon();
  hipbuf::copy_async(buffer, host, s);
  CHECK((host == ints(n, 1)));
}

TEST_CASE("a copy on a stream comes after that stream's work, and waits for no other") {
  const hipbuf::stream s;
  const hipbuf::stream other;
  device_buffer<int> buffer(4);
  device_buffer<int> unrelated(4);
  pinned_buffer<int> found(4);
  testing::gate busy(other);
  hipbuf::fill_async(unrelated, 0, other);
  hipbuf::fill_async(buffer, 8, s);
  hipbuf::copy(buffer, found, s);
  CHECK(testing::as_vector(found) == ints(4, 8));
  CHECK(!other.is_done());
}

TEST_CASE("a copy with no stream comes after all work on ordinary streams") {
  const hipbuf::stream s;
  auto buffer = hipbuf::to_device(ints(4, 1));
  testing::gate busy(s);
  hipbuf::check(hipMemsetAsync(buffer.data(), 0, buffer.size_bytes(), s.native()));
  busy.open_soon();
  CHECK(buffer.to_host() == ints(4, 0));
}

TEST_CASE("a copy with no stream comes after the library's work on its buffers, on any stream") {
  const hipbuf::stream ours = testing::non_blocking();
  const testing::foreign_stream theirs;
  const hipbuf::stream_ref s = GENERATE(true, false) ? hipbuf::stream_ref(ours) : theirs.ref();
  auto buffer = hipbuf::to_device(ints(4, 1));
  pinned_buffer<int> pinned(4);
  testing::gate busy(s);

  SECTION("after a write, even of a part") {
    hipbuf::fill_async(buffer.last(1), 2, s);
    busy.open_soon();
    CHECK(buffer.to_host() == ints{1, 1, 1, 2});
  }
  SECTION("after a read") {
    hipbuf::copy_async(buffer, pinned, s);
    busy.open_soon();
    buffer.copy_from(ints(4, 3));
    s.synchronize();
    CHECK(testing::as_vector(pinned) == ints(4, 1));
  }
  SECTION("between host buffers") {
    hipbuf::copy_async(buffer, pinned, s);
    busy.open_soon();
    CHECK(pinned.to_host() == ints(4, 1));
  }
  SECTION("after raw work that was declared") {
    buffer.used_on(s);
    hipbuf::check(hipMemsetAsync(buffer.data(), 0, buffer.size_bytes(), s.native()));
    busy.open_soon();
    CHECK(buffer.to_host() == ints(4, 0));
  }
}

TEST_CASE("a copy with no stream does not wait for unrelated non-blocking streams") {
  const hipbuf::stream other = testing::non_blocking();
  const auto buffer = hipbuf::to_device(counting(4));
  device_buffer<int> unrelated(4);
  pinned_buffer<int> found(4);
  const testing::device_side_gate busy(other);
  hipbuf::fill_async(unrelated, 0, other);
  hipbuf::copy(buffer, found);
  CHECK(testing::as_vector(found) == counting(4));
  CHECK(!other.is_done());
}

#ifdef HIPBUF_DETAIL_KERNELS  // on NVIDIA, HIP declares graphs only for nvcc
TEST_CASE("under capture, a copy that would wait is refused and the graph is unharmed") {
  const hipbuf::stream s;
  const auto source = hipbuf::to_device(counting(4));
  auto target = hipbuf::to_device(ints(4, -1));
  ints host(4);
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  hipbuf::check(hipStreamBeginCapture(s.native(), hipStreamCaptureModeGlobal));
  CHECK_REFUSED(usage_error, "captured: it waits", hipbuf::copy(source, target, s));
  CHECK_REFUSED(usage_error, "would wait for pageable memory", hipbuf::copy_async(source, host, s));
  hipbuf::copy_async(source, target, s);
  hipbuf::check(hipStreamEndCapture(s.native(), &graph));
  CHECK(target.to_host(s) == ints(4, -1));

  hipbuf::check(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  hipbuf::check(hipGraphLaunch(executable, s.native()));
  CHECK(target.to_host(s) == counting(4));
  hipbuf::check(hipGraphExecDestroy(executable));
  hipbuf::check(hipGraphDestroy(graph));
}
#endif

}  // namespace copy_test
