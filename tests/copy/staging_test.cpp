// Large copies of pageable memory, which go through pinned slots on several threads.
// sim_only/staging_paths_test.cpp checks which way they go.
#include <atomic>
#include <span>
#include <thread>

#include "support/gate.hpp"
#include "support/layouts.hpp"
#include "support/testing.hpp"

namespace staging_test {

using hipbuf::range;
using hipbuf::whole;
using testing::bytes;
using buffer = hipbuf::device_buffer<unsigned char>;
using line = testing::blob<1024>;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// Each way is held against a copy of pinned memory, so that two faults cannot cancel. Both ends have guards.
bool goes_up_and_down(std::size_t n, std::size_t host_offset, std::size_t device_offset, const hipbuf::stream_ref& s) {
  const std::size_t total = n + 128;
  const bytes values = testing::noise(total, n);
  buffer device(total);
  hipbuf::pinned_buffer<unsigned char> witness(total);
  hipbuf::fill(device, 0, s);
  hipbuf::copy(std::span(values).subspan(host_offset, n), device.subspan(device_offset, n), s);
  hipbuf::copy(device, witness, s);
  bytes expected(total);
  std::memcpy(&expected[device_offset], &values[host_offset], n);
  if (std::memcmp(witness.data(), expected.data(), total) != 0) return false;

  bytes back(total);
  hipbuf::copy(device.subspan(device_offset, n), std::span(back).subspan(host_offset, n), s);
  std::memset(expected.data(), 0, total);
  std::memcpy(&expected[host_offset], &values[host_offset], n);
  return back == expected;
}

/// The same for the inside of a matrix, which is upside down on the device.
bool section_goes_up_and_down(std::size_t rows, std::size_t width, const hipbuf::stream_ref& s) {
  const std::size_t host_pitch = width + 16;
  const std::size_t device_pitch = width + 32;
  const bytes values = testing::noise(rows * host_pitch, rows);
  buffer device(rows * device_pitch);
  const auto inside = device.view(rows, device_pitch).slice(range{rows - 1, -1, -1}, range{16, 16 + width});
  hipbuf::fill(device, 0, s);
  hipbuf::copy(hipbuf::view(values, rows, host_pitch).slice(whole, range{0, width}), inside, s);
  bytes back(values.size());
  hipbuf::copy(inside, hipbuf::view(back, rows, host_pitch).slice(whole, range{0, width}), s);

  bytes on_device(device.size());
  bytes on_host(values.size());
  for (std::size_t row = 0; row < rows; ++row) {
    std::memcpy(&on_device[(rows - 1 - row) * device_pitch + 16], &values[row * host_pitch], width);
    std::memcpy(&on_host[row * host_pitch], &values[row * host_pitch], width);
  }
  return device.to_host(s) == on_device && back == on_host;
}

TEST_CASE("pageable copies of awkward sizes and alignments are right, however they are staged", "[large-copies]") {
  const int setting = GENERATE(0, 1, 2, 3);
  const char* const staging = setting == 3 ? "0" : "1";
  const char* const threads = setting == 1 ? "1" : setting == 2 ? "2" : "";
  CAPTURE(staging, threads);
  const testing::scoped_setting stage("HIPBUF_STAGING", staging);
  const testing::scoped_setting cap("HIPBUF_COPY_THREADS", threads);
  const hipbuf::stream s = testing::non_blocking();
  testing::dice roll(3);
  for (const std::size_t n : {mebibyte - 1, mebibyte, 2 * mebibyte + 1, 4 * mebibyte, 9 * mebibyte + 4097}) {
    if (testing::slow_device && n >= 4 * mebibyte) break;  // both ways are staged from 2 MiB on
    CAPTURE(n);
    CHECK(goes_up_and_down(n, roll.below(64), roll.below(64), s));
  }
  CHECK(section_goes_up_and_down(301, 4112, s));
  CHECK(section_goes_up_and_down(3, mebibyte / 2 + 16, s));
}

TEST_CASE("a pageable copy that is larger than all the slots is right", "[large-copies]") {
  const testing::scoped_setting stage("HIPBUF_STAGING", "1");
  CHECK(goes_up_and_down(testing::sized(70, 32) * mebibyte + 13, 1, 3, hipbuf::stream()));
}

TEST_CASE("a large transpose of pageable memory is right") {
  constexpr std::size_t rows = 37;
  constexpr std::size_t columns = 61;
  std::vector<line> values(rows * columns);
  std::memcpy(values.data(), testing::noise(values.size() * sizeof(line), 0).data(), values.size() * sizeof(line));
  hipbuf::device_buffer<line> device(values.size());
  hipbuf::copy(hipbuf::view(values, rows, columns), device.view(hipbuf::column_major, rows, columns));
  const std::vector<line> turned = device.to_host();
  std::vector<line> back(values.size());
  hipbuf::copy(device.view(columns, rows).permute(1, 0), hipbuf::view(back, rows, columns));
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    wrong += std::memcmp(&turned[i % columns * rows + i / columns], &values[i], sizeof(line)) != 0 ? 1U : 0U;
  }
  CHECK(wrong == 0);
  CHECK(std::memcmp(back.data(), values.data(), values.size() * sizeof(line)) == 0);
}

TEST_CASE("a staged copy comes after its stream's work, and is done with pageable memory when it returns") {
  const testing::scoped_setting stage("HIPBUF_STAGING", "1");
  const hipbuf::stream s = testing::non_blocking();
  const bytes original = testing::noise(testing::sized(8, 2) * mebibyte, 0);
  bytes values = original;
  buffer device(values.size());
  hipbuf::fill_async(device, 1, s);
  hipbuf::copy_async(values, device, s);
  std::memset(values.data(), 0, values.size());
  CHECK((device.to_host(s) == original));

  testing::gate gate(s);
  hipbuf::fill_async(device, 2, s);
  gate.open_soon();
  hipbuf::copy_async(device, values, s);
  CHECK((values == bytes(values.size(), 2)));
}

TEST_CASE("a range that is pinned only in part is copied whole", "[large-copies]") {
  constexpr std::size_t page = 4096;
  bytes storage = testing::noise(3 * mebibyte + page, 0);
  const auto all = std::span(storage).subspan(-reinterpret_cast<std::uintptr_t>(storage.data()) % page, 3 * mebibyte);
  const bytes original = testing::as_vector(all);
  buffer device(all.size());
  for (std::size_t third = 0; third < 3; ++third) {
    CAPTURE(third);
    const hipbuf::pinned_region region(all.subspan(third * mebibyte, mebibyte));
    hipbuf::fill(device, 0);
    hipbuf::copy(all, device);
    std::memset(all.data(), 0, all.size());
    hipbuf::copy(device, all);
    CHECK((testing::as_vector(all) == original));
  }
}

TEST_CASE("eight threads make large pageable copies at once", "[large-copies]") {
  const testing::scoped_setting stage("HIPBUF_STAGING", "1");
  const hipbuf::stream shared;
  constexpr std::size_t rounds = testing::sized(2, 1);
  std::atomic<std::size_t> right{0};
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (std::size_t t = 0; t < 8; ++t) {
    threads.emplace_back([&, t] {
      const hipbuf::stream own = testing::non_blocking();
      const hipbuf::stream_ref s = t % 4 == 0 ? shared : own;
      for (std::size_t round = 0; round < rounds; ++round) {
        right += goes_up_and_down(testing::sized(3, 2) * mebibyte + 1001 * t + round, t, round, s) ? 1U : 0U;
        right += section_goes_up_and_down(40 + t, 16'400, s) ? 1U : 0U;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 16 * rounds);
}

TEST_CASE("a malformed staging variable is named at every large copy, until it is put right") {
  const char* const name = GENERATE("HIPBUF_STAGING", "HIPBUF_COPY_THREADS");
  const bytes values(testing::sized(16, 2) * mebibyte, 1);
  buffer device(values.size());
  {
    const testing::scoped_setting setting(name, "many");
    CHECK_REFUSED(hipbuf::usage_error, name, hipbuf::copy(values, device));
    CHECK_REFUSED(hipbuf::usage_error, name, hipbuf::copy(values, device));
  }
  hipbuf::copy(values, device);
  CHECK((device.to_host() == values));
}

}  // namespace staging_test
