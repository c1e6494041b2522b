// Which calls a strided copy makes and what memory it needs, on one device and between two.
#include "support/kernels.hpp"
#include "support/layouts.hpp"
#include "support/testing.hpp"

namespace section_paths_test {

namespace sim = hipbuf::sim;
using hipbuf::range;
using hipbuf::whole;
using testing::bytes;
using testing::kernels;
using buffer = hipbuf::device_buffer<unsigned char>;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// Gives a device that much memory for a scope.
class memory_size {
 public:
  memory_size(int device, std::size_t size) : device_(device) { sim::set_memory(device, size); }
  memory_size(const memory_size&) = delete;
  memory_size& operator=(const memory_size&) = delete;
  ~memory_size() { sim::set_memory(device_, before_); }

 private:
  int device_;
  std::size_t before_ = sim::memory(device_);
};

/// The first `width` bytes of each of `rows` rows.
template <class Memory>
auto rows_of(Memory& memory, std::size_t rows, std::size_t width, std::size_t pitch) {
  return hipbuf::view(memory, {rows, width}, {pitch, 1});
}

bool rows_agree(const unsigned char* a, std::size_t a_pitch, const unsigned char* b, std::size_t b_pitch,
                std::size_t rows, std::size_t width) {
  for (std::size_t i = 0; i < rows; ++i) {
    if (std::memcmp(a + i * a_pitch, b + i * b_pitch, width) != 0) return false;
  }
  return true;
}

TEST_CASE("an empty section calls nothing, and a contiguous one is a single linear copy") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const hipbuf::stream s;
  buffer a(120);
  buffer b(120);
  const std::size_t calls = sim::calls();
  hipbuf::copy(a.view(4, 0, 6), b.view(4, 0, 6));
  hipbuf::fill(a.view(4, 5, 6).slice(whole, range{2, 2}, whole), 0, s);
  CHECK(sim::calls() == calls);
  const std::size_t copies = sim::calls("hipMemcpyAsync");
  hipbuf::copy(a.view(4, 5, 6).permute(2, 0, 1), b.view(4, 5, 6).permute(2, 0, 1), s);
  CHECK(sim::calls("hipMemcpyAsync") == copies + 1);
}

TEST_CASE("no pitch sends a copy between host and device down AMD's row-by-row path") {
  const kernels present(GENERATE(true, false));
  const bool pinned_memory = GENERATE(true, false);
  hipbuf::shutdown();
  const bytes values = testing::noise(4096, 0);
  buffer device(4096);
  hipbuf::pinned_buffer<unsigned char> pinned(4096);
  bytes pageable(4096);
  const std::size_t before = sim::row_by_row_copies();
  if (!pinned_memory && !hipbuf::checked()) sim::fail_all("hipHostMalloc", hipErrorOutOfMemory);
  bool right = true;
  for (std::size_t pitch = 3; pitch < 9; ++pitch) {
    for (std::size_t width = 1; width <= 3; ++width) {
      for (const hipbuf::host_span<unsigned char> host : {pinned.span(), hipbuf::host_span(pageable.data(), 4096)}) {
        const auto on_host = hipbuf::view(host, {3, 101, width}, {1000, 11 - pitch, 1});
        const auto on_device = device.view({3, 101, width}, {pitch * 103, pitch, 1});
        hipbuf::copy(values, host);
        hipbuf::copy(on_host, on_device);
        hipbuf::fill(on_host, 0);
        hipbuf::copy(on_device, on_host);
        right = right && std::memcmp(host.data(), values.data(), values.size()) == 0;
      }
    }
  }
  sim::stop_failing();
  CHECK(right);
  CHECK(sim::row_by_row_copies() == before);
}

TEST_CASE("without kernels, millions of short rows take a few calls") {
  const kernels none(false);
  const std::size_t width = GENERATE(12U, 1U);
  const std::size_t rows = width == 12 ? 2'000'000 : 1'000'000;
  const std::size_t pitch = width == 12 ? 16 : 3;
  const bytes values = testing::noise(rows * width, 0);
  buffer device(rows * pitch);
  hipbuf::pinned_buffer<unsigned char> back(values.size());
  const std::size_t calls = sim::calls();
  const std::size_t slow = sim::row_by_row_copies();
  hipbuf::copy(hipbuf::view(values, rows, width), rows_of(device, rows, width, pitch));
  hipbuf::copy(rows_of(device, rows, width, pitch), back.view(rows, width));
  CHECK(sim::calls() - calls < rows / 1000);
  CHECK(sim::row_by_row_copies() == slow);
  CHECK(std::memcmp(back.data(), values.data(), values.size()) == 0);
}

TEST_CASE("pitches past 2^31 and offsets past 2^32 are copied and filled") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const kernels present(GENERATE(true, false));
  constexpr std::size_t pitch = (std::size_t{1} << 31) + 4;
  const memory_size room(0, 3 * pitch);
  buffer huge(2 * pitch + 8);
  const auto ends = rows_of(huge, 3, 8, pitch);
  const bytes values = testing::noise(24, 0);
  hipbuf::copy(hipbuf::view(values, 3, 8), ends);
  hipbuf::fill(ends.slice(whole, 7), 0);
  bytes last(8);
  hipbuf::copy(huge.last(8), last);
  CHECK(std::equal(last.begin(), last.end() - 1, values.begin() + 16));
  CHECK(last.back() == 0);
  hipbuf::pinned_buffer<unsigned char> back(24);
  hipbuf::copy(ends, back.view(3, 8));
  CHECK(rows_agree(back.data(), 8, values.data(), 8, 3, 7));
}

TEST_CASE("scratch memory does not grow with the copy, and goes at shutdown") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const kernels none(false);  // the same pieces, and far quicker to simulate
  constexpr std::size_t rows = 150;
  constexpr std::size_t pitch = mebibyte + 8;
  bytes values = testing::noise(rows * pitch, 0);
  buffer first(rows * pitch);
  buffer second(rows * pitch, hipbuf::device{1});
  const auto scratch_for = [&](std::size_t n) {
    hipbuf::shutdown();
    const std::size_t before = sim::live().device_bytes;
    hipbuf::copy(rows_of(values, n, mebibyte, pitch), rows_of(first, n, mebibyte, pitch));
    hipbuf::copy(rows_of(first, n, mebibyte, pitch), rows_of(second, n, mebibyte, pitch));
    const std::size_t held = sim::live().device_bytes - before;
    hipbuf::shutdown();
    CHECK(sim::live().device_bytes == before);
    return held;
  };
  const std::size_t for_half = scratch_for(rows / 2);
  CHECK(scratch_for(rows) == for_half);
  CHECK(rows_agree(second.data(), pitch, values.data(), pitch, rows, mebibyte));
}

TEST_CASE("sections are copied between devices, on a stream of either or of neither") {
  const kernels present(GENERATE(true, false));
  const int other = GENERATE(1, 4);  // 4 cannot be a peer of 0
  const auto source = hipbuf::to_device(testing::counting(12));
  hipbuf::device_buffer<int> destination(12, hipbuf::device{other});
  for (const int id : {0, other, 2}) {
    CAPTURE(other, id);
    const hipbuf::stream s(hipbuf::device{id}, {.non_blocking = true});
    hipbuf::fill_async(destination.view(3, 4).permute(1, 0), -1, s);
    hipbuf::copy_async(source.view(3, 4).slice(whole, range{3, 0, -2}),
                       destination.view(4, 3).slice(range{1, 3}, whole).permute(1, 0), s);
    CHECK(destination.to_host(s) == std::vector{-1, -1, -1, 3, 7, 11, 1, 5, 9, -1, -1, -1});
    CHECK(hipbuf::device::current().id() == 0);
  }
}

TEST_CASE("a section of device or pinned memory can be captured, and one that needs the host is refused") {
  const kernels present(GENERATE(true, false));
  const hipbuf::stream s = testing::non_blocking();
  auto source = hipbuf::to_device(testing::counting(6));
  hipbuf::device_buffer<int> elsewhere(3, hipbuf::device{1});
  hipbuf::pinned_buffer<int> out(3);
  std::vector<int> pageable(3);
  const auto column = source.view(3, 2).slice(whole, 1);
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  hipbuf::check(hipStreamBeginCapture(s.native(), hipStreamCaptureModeGlobal));
  hipbuf::copy_async(column, out, s);
  CHECK_REFUSED(hipbuf::usage_error, "captured", hipbuf::copy_async(column, pageable, s));
  CHECK_REFUSED(hipbuf::usage_error, "captured", hipbuf::copy_async(column, elsewhere, s));
  hipbuf::check(hipStreamEndCapture(s.native(), &graph));
  hipbuf::check(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  hipbuf::copy(testing::counting(6, 10), source);
  hipbuf::check(hipGraphLaunch(executable, s.native()));
  s.synchronize();
  CHECK(testing::as_vector(out) == std::vector{11, 13, 15});
  hipbuf::check(hipGraphExecDestroy(executable));
  hipbuf::check(hipGraphDestroy(graph));
}

TEST_CASE("whichever call of a strided copy fails, it is reported, nothing leaks and the next copy is right") {
  SKIP_IF(hipbuf::checked(), "checked mode makes calls and keeps memory of its own");
  const kernels present(GENERATE(true, false));
  const auto values = testing::counting(24);
  std::vector<int> expected(24, -1);
  for (std::size_t i = 1; i < 24; i += 2) expected[i] = i < 6 ? 7 : values[i];
  hipbuf::shutdown();
  const sim::resources before = sim::live();
  std::size_t n = 1;
  for (bool injected = true; injected; ++n) {
    const testing::reported_errors reports;
    const hipbuf::stream s = testing::non_blocking();
    hipbuf::device_buffer<int> first(24);
    hipbuf::device_buffer<int> second(24, hipbuf::device{1});
    hipbuf::pinned_buffer<int> pinned(24);
    std::vector<int> back(24, -1);
    const auto odd = [](auto& all) { return hipbuf::view(all, 4, 3, 2).slice(whole, whole, 1); };
    const auto tour = [&] {
      hipbuf::copy(odd(values), odd(first), s);
      hipbuf::fill(odd(first).slice(0, whole), 7, s);
      hipbuf::copy(odd(first), odd(second), s);
      hipbuf::copy(odd(second), odd(pinned), s);
      hipbuf::copy(odd(pinned), odd(first));
      hipbuf::copy(odd(first), odd(back), s);
    };
    sim::fail_call(n);
    const bool thrown = testing::message_of<hipbuf::hip_error>(tour).has_value();
    sim::stop_failing();
    injected = !sim::failed_call().empty();
    CAPTURE(n, sim::failed_call());
    REQUIRE(thrown + !reports.text().empty() == int{injected});
    REQUIRE(hipbuf::device::current().id() == 0);
    if (thrown) tour();
    REQUIRE(back == expected);
  }
  hipbuf::shutdown();
  CHECK(sim::live() == before);
  CHECK(n > 20);
}

}  // namespace section_paths_test
