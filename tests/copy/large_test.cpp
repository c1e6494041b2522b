// A buffer of more than 2^32 elements. It takes 9 GiB of device memory and 5 GiB of the host's, so the simulator runs
// a small version unless it is asked for the tag [full-size]. A slow device runs that version, and touches a few bytes
// of the full size.
#include <cstring>

#include "support/testing.hpp"

namespace large_test {

using byte = unsigned char;

/// A prime, so an offset that lost its upper bits lands on another value.
constexpr std::size_t period = 251;
constexpr std::size_t past_32_bits = (std::size_t{1} << 32) + 1'000'003;

__global__ void number(hipbuf::device_span<byte> out) {
  for (const std::size_t i : hipbuf::grid_stride(out.size())) out[i] = static_cast<byte>(i % period);
}

/// Whether `bytes` is `value` over and over.
bool repeats(std::span<const byte> bytes, std::span<const byte> value) {
  return std::memcmp(bytes.data(), value.data(), value.size()) == 0 &&
         std::memcmp(bytes.data(), bytes.data() + value.size(), bytes.size() - value.size()) == 0;
}

template <std::size_t Size>
void check_fill(hipbuf::device_span<byte> bytes, std::vector<byte>& host) {
  const auto value = testing::blob<Size>::numbered(Size);
  const auto part = bytes.first(bytes.size() / Size * Size);
  hipbuf::fill(part.as<testing::blob<Size>>(), value);
  hipbuf::copy(part, host);
  CAPTURE(Size);
  CHECK(repeats(std::span(host).first(part.size()), value.bytes));
}

void check_buffer_of(std::size_t n) {
  const hipbuf::stream s;
  const auto numbers = testing::counting<byte>(period);
  hipbuf::device_buffer<byte> buffer(n);
  REQUIRE(buffer.size() == n);

  hipbuf::launch(number, hipbuf::cover_capped(n), s, buffer);
  std::vector<byte> host = buffer.clone().to_host();
  CHECK(repeats(host, numbers));
  CHECK(hipbuf::to_device(buffer.last(1)).to_host().at(0) == (n - 1) % period);

  hipbuf::fill(buffer, 0);
  hipbuf::copy(host, buffer);
  std::memset(host.data(), 0, n);
  hipbuf::copy(buffer, host);
  CHECK(repeats(host, numbers));

  // One size for each way to fill: the runtime's two calls, the kernel, and doubling.
  check_fill<1>(buffer, host);
  check_fill<4>(buffer, host);
  check_fill<3>(buffer, host);
  check_fill<1031>(buffer, host);
}

#if defined(HIPBUF_SIMULATOR) || defined(HIPBUF_SLOW_DEVICE)
TEST_CASE("every byte of a buffer is right after a launch, copies and fills") {
  check_buffer_of(testing::sized(1'000'003, 100'003));
}
#endif

#ifdef HIPBUF_SIMULATOR

TEST_CASE("every byte is right past 2^32 elements", "[.][full-size]") {
  const std::size_t before = hipbuf::sim::memory(0);
  hipbuf::sim::set_memory(0, 3 * past_32_bits);
  check_buffer_of(past_32_bits);
  hipbuf::sim::set_memory(0, before);
}

#elif defined(HIPBUF_SLOW_DEVICE)

__global__ void number_from(hipbuf::device_span<byte> out, std::size_t first) {
  for (const std::size_t i : hipbuf::grid_stride(out.size() - first)) out[first + i] = static_cast<byte>(i % period);
}

TEST_CASE("launches, fills and strided copies reach past 2^32 elements") {
  SKIP_IF(hipbuf::checked(), "checked mode would poison 4 GiB on a slow device");
  constexpr std::size_t half = std::size_t{1} << 31;
  const hipbuf::stream s;
  hipbuf::device_buffer<byte> buffer(2 * half + period);
  hipbuf::fill(buffer.first(period), 1);
  hipbuf::launch(number_from, hipbuf::cover(period), s, buffer, 2 * half);
  std::vector<byte> found(period);
  hipbuf::copy(buffer.last(period), found);
  CHECK(found == testing::counting<byte>(period));

  const auto rows = buffer.view({3, 2}, {half, 7});
  hipbuf::fill(rows.slice(1, hipbuf::whole), 2);
  found.resize(6);
  hipbuf::copy(rows, hipbuf::view(found, 3, 2));
  CHECK(found == std::vector<byte>{1, 1, 2, 2, 0, 7});
}

#else

TEST_CASE("every byte is right past 2^32 elements") { check_buffer_of(past_32_bits); }

#endif

}  // namespace large_test
