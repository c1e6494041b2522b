// Pools whose pages are mapped into one range of addresses.
#include "support/resources.hpp"

namespace virtual_memory_test {

using bytes = hipbuf::device_buffer<char>;

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr hipbuf::pool_backing pages = hipbuf::pool_backing::virtual_memory;

TEST_CASE("pages are mapped as they are needed, and those around a live block go back") {
  SKIP_IF(!testing::has_backing(pages), "the runtime has no virtual memory");
  SKIP_IF(hipbuf::checked() && testing::slow_device, "checked mode would poison every page");
  const hipbuf::stream s;
  hipbuf::memory_pool pool({.backing = pages});
  CHECK(pool.stats().reserved == 0);
  bytes low(63 * mebibyte, s, pool);
  bytes kept(5 * mebibyte, s, pool);
  bytes high(63 * mebibyte, s, pool);
  hipbuf::fill(kept.first(16), 'a', s);
  hipbuf::fill(kept.last(16), 'z', s);
  const std::size_t full = pool.stats().reserved;
  low.reset();
  high.reset();
  pool.trim();
  CHECK(pool.stats().reserved < full / 3);
  CHECK(std::string{kept.element(0), kept.element(kept.size() - 1)} == "az");
  kept.reset();
  pool.trim();
  CHECK(pool.stats().reserved == 0);
  low = hipbuf::to_device_async(std::string("again"), s, pool);
  CHECK(low.element(4) == 'n');
}

TEST_CASE("a large buffer grows where it is, and copies cross its pages") {
  SKIP_IF(!testing::has_backing(pages), "the runtime has no virtual memory");
  SKIP_IF(hipbuf::checked(), "guard zones keep a buffer from growing in place");
  const hipbuf::stream s;
  hipbuf::memory_pool pool({.backing = pages});
  hipbuf::device_buffer<int> buffer(2 * mebibyte, s, pool);
  const int* const place = buffer.data();
  buffer.resize_async(20 * mebibyte, s);
  CHECK(buffer.data() == place);
  CHECK(pool.stats().reserved <= 100 * mebibyte);
  for (std::size_t edge = mebibyte / 2; edge < buffer.size(); edge *= 2) {
    const auto across = buffer.subspan(edge - 32, 64);
    hipbuf::copy(testing::counting(64), across, s);
    hipbuf::fill(across.subspan(31, 2), 0, s);
    hipbuf::copy(across.subspan(30, 4), buffer.first(4), s);
    CHECK(buffer.first(4).to_host(s) == std::vector{30, 0, 0, 33});
    CHECK(across.view(2, 32).slice(hipbuf::whole, hipbuf::range{1, 3}).to_host(s) == std::vector{1, 2, 33, 34});
  }
}

TEST_CASE("a limit counts in whole pages, so all that is within it fits") {
  SKIP_IF(!testing::has_backing(pages), "the runtime has no virtual memory");
  const hipbuf::stream s;
  hipbuf::memory_pool pool({.limit = 3 * mebibyte, .reserve = 3 * mebibyte, .backing = pages});
  const bytes most(5 * mebibyte / 2, s, pool);
  CHECK(pool.stats().reserved == 4 * mebibyte);
  CHECK_REFUSED(hipbuf::out_of_memory, "its limit", bytes(2 * mebibyte, s, pool));
}

}  // namespace virtual_memory_test
