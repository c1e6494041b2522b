// Lending memory to code that knows nothing of streams.
#include "support/gate.hpp"
#include "support/testing.hpp"

namespace loan_test {

using hipbuf::hazard_error;
using ints = hipbuf::device_buffer<int>;

// On a stream of its own, so that it waits for nothing.
std::vector<int> raw_read(const int* address, std::size_t n) {
  std::vector<int> result(n);
  const testing::foreign_stream s;
  hipbuf::check(hipMemcpyAsync(result.data(), address, n * sizeof(int), hipMemcpyDefault, s.ref().native()));
  hipbuf::check(hipStreamSynchronize(s.ref().native()));
  return result;
}

TEST_CASE("a loan comes after the work that is queued on its memory") {
  const hipbuf::stream s = testing::non_blocking();
  ints plain(64), pooled(64, s);
  hipbuf::pinned_buffer<int> pinned(64);
  hipbuf::fill_async(plain, 1, s);
  CHECK(raw_read(hipbuf::lend(plain).data(), 64) == std::vector(64, 1));
  hipbuf::fill_async(pooled, 2, s);
  const auto part = hipbuf::lend(pooled.subspan(8, 4));
  CHECK(part.size_bytes() == 16);
  CHECK(raw_read(part.data(), part.size()) == std::vector(4, 2));
  hipbuf::copy_async(plain, pinned, s);
  CHECK(hipbuf::lend(pinned).data()[63] == 1);
}

TEST_CASE("a loan keeps the memory of an owner that goes, until it ends") {
  const hipbuf::stream s;
  hipbuf::memory_pool pool;
  ints first(64, s, pool);
  hipbuf::fill_async(first, 7, s);
  hipbuf::loan<int> kept = hipbuf::lend(first);
  first.reset();
  ints second(64, s, pool);
  hipbuf::fill(second, 8, s);
  hipbuf::loan<int> moved = std::move(kept);
  CHECK(raw_read(moved.data(), moved.size()) == std::vector(64, 7));
  second.reset();
  CHECK(pool.stats().used != 0);
  moved.reset();
  CHECK(pool.stats().used == 0);
}

TEST_CASE("nothing can be lent, and a stale span cannot") {
  ints none, gone(4);
  CHECK(hipbuf::lend(none).empty());
  const hipbuf::device_span<int> stale = gone;
  gone.reset();
  CHECK_REFUSED(hazard_error, "stale view", hipbuf::lend(stale));
}

TEST_CASE("checked mode refuses work on lent elements, and only until the loan ends") {
  SKIP_IF(!hipbuf::checked(), "it is checked mode's");
  const hipbuf::stream s;
  ints field = hipbuf::to_device(testing::counting(8));
  auto reading = hipbuf::lend(std::as_const(field).first(4));
  CHECK(field.to_host() == testing::counting(8));
  hipbuf::fill(field.last(4), 0, s);
  hipbuf::device::current().synchronize();
  CHECK_REFUSED(hazard_error, "end the loan first", hipbuf::fill_async(field, 1, s));
  reading.reset();
  auto writing = hipbuf::lend(field);
  CHECK_REFUSED(hazard_error, "the loan at", field.to_host());
  writing.reset();
  CHECK(field.to_host() == std::vector{0, 1, 2, 3, 0, 0, 0, 0});
}

}  // namespace loan_test
