#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <algorithm>
#include <hipbuf/interop/thrust.hpp>
#include <numeric>
#include <random>
#include <vector>

#include "support/testing.hpp"

namespace thrust_test {

auto on([[maybe_unused]] hipbuf::stream_ref s) {
#if defined(__CUDACC__)
  return thrust::cuda::par.on(s.native());
#elif defined(__HIP__)
  return thrust::hip::par.on(s.native());
#else
  return thrust::device;  // for tools that read this file with no device compiler
#endif
}

auto on([[maybe_unused]] hipbuf::stream_ref s, hipbuf::thrust_allocator& allocator) {
#if defined(__CUDACC__)
  return thrust::cuda::par(allocator).on(s.native());
#elif defined(__HIP__)
  return thrust::hip::par(allocator).on(s.native());
#else
  return thrust::device(allocator);
#endif
}

struct diagonal_of {
  hipbuf::device_view<const int, 2> matrix;
  __device__ int operator()(int i) const { return matrix(i, i); }
};

TEST_CASE("Thrust sorts a subspan between an async upload and download on our stream", "[needs-popcount]") {
  std::vector<int> numbers(10'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::shuffle(numbers.begin(), numbers.end(), std::mt19937(1));
  const hipbuf::stream s({.non_blocking = true});
  hipbuf::pinned_buffer<int> host(numbers.size());
  std::copy(numbers.begin(), numbers.end(), host.begin());

  hipbuf::device_buffer<int> buffer(host.size(), s);
  hipbuf::copy_async(host, buffer, s);
  const auto middle = buffer.subspan(100, 9000);
  thrust::sort(on(s), middle.data(), middle.data() + middle.size());
  hipbuf::copy(buffer, host, s);

  std::sort(numbers.begin() + 100, numbers.begin() + 9100);
  CHECK(std::vector(host.begin(), host.end()) == numbers);
}

TEST_CASE("Thrust reduces what an async fill wrote") {
  const hipbuf::stream s({.non_blocking = true});
  hipbuf::device_buffer<int> buffer(100'000);
  hipbuf::fill_async(buffer, 3, s);
  CHECK(thrust::reduce(on(s), buffer.data(), buffer.data() + buffer.size()) == 300'000);
}

TEST_CASE("a Thrust functor indexes a strided view") {
  const hipbuf::stream s;
  hipbuf::device_buffer<int> matrix(4 * 8), diagonal(4);
  thrust::sequence(on(s), matrix.data(), matrix.data() + matrix.size());
  const auto section = matrix.view(4, 8).slice(hipbuf::range{3, -1, -1}, hipbuf::range{0, 8, 2});
  const thrust::counting_iterator<int> first(0);
  thrust::transform(on(s), first, first + 4, diagonal.data(), diagonal_of{section});
  CHECK(diagonal.to_host(s) == std::vector{24, 18, 12, 6});
}

TEST_CASE("Thrust takes its temporary storage from a pool, and gives it back", "[needs-popcount]") {
  const hipbuf::stream s({.non_blocking = true});
  hipbuf::memory_pool pool;
  hipbuf::thrust_allocator allocator(s, pool);
  const std::vector<int> sorted = testing::counting(testing::sized(100'000, 5000));
  std::size_t misses = 0;
  for (int round = 0; round < 3; ++round) {
    auto numbers = hipbuf::to_device(std::vector(sorted.rbegin(), sorted.rend()), s);
    thrust::sort(on(s, allocator), numbers.data(), numbers.data() + numbers.size());
    CHECK((numbers.to_host(s) == sorted));
    if (round == 0) misses = pool.stats().misses;
  }
  CHECK(misses > 0);
  CHECK(pool.stats().misses == misses);
  CHECK(pool.stats().used == 0);
}

TEST_CASE("Thrust reduces an async upload, with temporary storage from a pool") {
  const hipbuf::stream s({.non_blocking = true});
  hipbuf::memory_pool pool;
  hipbuf::thrust_allocator allocator(s, pool);
  hipbuf::pinned_buffer<int> host(10'000);
  std::iota(host.begin(), host.end(), 1);
  hipbuf::device_buffer<int> buffer(host.size(), s);
  hipbuf::copy_async(host, buffer, s);
  CHECK(thrust::reduce(on(s, allocator), buffer.data(), buffer.data() + buffer.size()) == 50'005'000);
  CHECK(pool.stats().misses > 0);
  CHECK(pool.stats().used == 0);
}

}  // namespace thrust_test
