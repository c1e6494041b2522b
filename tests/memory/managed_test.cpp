// Managed memory: its pools, and hints about it.
#include "support/gate.hpp"
#include "support/testing.hpp"

namespace managed_test {

using hipbuf::advice;
using managed = hipbuf::managed_buffer<int>;

__global__ void add_one(hipbuf::device_span<int> values) {
  for (const std::size_t i : hipbuf::grid_stride(values.size())) ++values[i];
}

TEST_CASE("the host writes a pooled managed buffer at once, even while its last owner's work is queued") {
  const hipbuf::stream s = testing::non_blocking();
  hipbuf::managed_pool pool({.reserve = 1 << 16});
  managed old(64, s, pool);
  std::fill(old.begin(), old.end(), 0);
  hipbuf::launch(add_one, {1, 64}, s, old);
  s.synchronize();
  testing::gate slow(s);
  hipbuf::launch(add_one, {1, 64}, s, old);
  if (hipbuf::checked()) slow.open_soon();
  old.reset();
  managed fresh(64, s, pool);
  std::fill(fresh.begin(), fresh.end(), 5);
  slow.open();
  hipbuf::launch(add_one, {1, 64}, s, fresh);
  s.synchronize();
  CHECK(testing::as_vector(fresh) == std::vector(64, 6));
}

TEST_CASE("a managed pool reuses its memory, and has no other backing") {
  const hipbuf::stream s;
  hipbuf::managed_pool pool;
  for (int i = 0; i < 20; ++i) {
    (void)managed(20'000, s, pool);
    s.synchronize();
  }
  CHECK(pool.stats().misses == 1);
  pool.trim();
  CHECK(pool.stats().reserved == 0);
  CHECK_REFUSED(hipbuf::usage_error, "managed pool",
                hipbuf::managed_pool({.backing = hipbuf::pool_backing::malloc_async}));
}

TEST_CASE("prefetches and every kind of advice change no value") {
  const hipbuf::stream s;
  managed values(2048);
  hipbuf::copy(testing::counting(2048), values);
  for (int kind = 0; kind <= static_cast<int>(advice::unset_coarse_grain); ++kind) {
    hipbuf::advise(values, static_cast<advice>(kind));
    hipbuf::advise(values.first(1024), static_cast<advice>(kind), s.device());
    hipbuf::advise_for_host(values.view(2, 1024), static_cast<advice>(kind));
  }
  hipbuf::prefetch_async(values, s.device(), s);
  hipbuf::launch(add_one, {2, 64}, s, values);
  hipbuf::prefetch_to_host_async(values, s);
  hipbuf::prefetch_async(values.first(0), s.device(), s);
  s.synchronize();
  CHECK(testing::as_vector(values) == testing::counting(2048, 1));
}

TEST_CASE("hints are refused for memory that is not managed, or is gone") {
  const hipbuf::stream s;
  hipbuf::device_buffer<int> plain(4);
  std::vector<int> host(4);
  CHECK_REFUSED(hipbuf::usage_error, "takes managed memory", hipbuf::prefetch_async(plain, s.device(), s));
  CHECK_REFUSED(hipbuf::usage_error, "takes managed memory", hipbuf::advise(host, advice::read_mostly));
  managed values(4);
  const auto old = values.span();
  values.reset();
  CHECK_THROWS_AS(hipbuf::prefetch_to_host_async(old, s), hipbuf::hazard_error);
}

}  // namespace managed_test
