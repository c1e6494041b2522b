// resize_async and work that the library does not see, whether the buffer moves or not.
#include "support/gate.hpp"
#include "support/testing.hpp"

namespace resize_order_test {

using hipbuf::stream;
using bytes = hipbuf::device_buffer<char>;

void raw_fill(bytes& buffer, char value, const stream& s) {
  hipbuf::check(hipMemsetAsync(buffer.data(), value, buffer.size(), s.native()));
}

TEST_CASE("a resized buffer is kept for raw work on the stream of the call, on its own, and on a declared one") {
  const std::size_t size = GENERATE(64, 32, 4096);
  const bool blocked = GENERATE(false, true);
  const std::size_t late = GENERATE(0, 1, 2);
  CAPTURE(size, blocked, late);
  const stream streams[] = {testing::non_blocking(), testing::non_blocking(), testing::non_blocking()};
  hipbuf::memory_pool pool;
  bytes buffer(64, streams[0], pool);
  const bytes in_the_way(blocked ? 1 : 0, streams[0], pool);
  if (late == 2) buffer.used_on(streams[2]);
  buffer.resize_async(size, streams[1]);
  streams[1].synchronize();

  testing::gate busy(streams[late]);
  raw_fill(buffer, 'x', streams[late]);
  busy.open_soon();
  CHECK(buffer.to_host() == std::vector(size, 'x'));
}

TEST_CASE("the stream of a resize in place comes after the block's earlier owner") {
  const stream own = testing::non_blocking();
  const stream other = testing::non_blocking();
  hipbuf::memory_pool pool;
  bytes earlier(64, own, pool);
  raw_fill(earlier, 'a', own);
  earlier.reset();
  bytes buffer(64, own, pool);
  buffer.resize_async(GENERATE(32, 4096), other);
  raw_fill(buffer, 'b', other);
  other.synchronize();
  own.synchronize();
  CHECK(buffer.element(0) == 'b');
}

}  // namespace resize_order_test
