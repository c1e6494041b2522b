// launch: its arguments, its configuration and its order.
#include <cstdint>
#include <limits>

#include "support/gate.hpp"
#include "support/testing.hpp"

namespace launch_test {

using hipbuf::bounds_error;
using hipbuf::device_buffer;
using hipbuf::device_span;
using hipbuf::launch;
using testing::counting;
using ints = std::vector<int>;

__global__ void add(device_span<const float> a, device_span<const float> b, device_span<float> sum) {
  for (const std::size_t i : hipbuf::grid_stride(sum.size())) sum[i] = a[i] + b[i];
}

std::vector<float> add_on_gpu(const std::vector<float>& x, const std::vector<float>& y) {
  hipbuf::stream s;
  auto a = hipbuf::to_device(x), b = hipbuf::to_device(y);
  hipbuf::device_buffer<float> sum(x.size());
  hipbuf::launch(add, hipbuf::cover(sum.size()), s, a, b, sum);
  return sum.to_host();
}

TEST_CASE("two arrays of any length are added") {
  for (const std::size_t n : {0U, 1U, 255U, 256U, 257U, 100'003U}) {
    const auto x = counting<float>(n);
    CAPTURE(n);
    CHECK((add_on_gpu(x, std::vector<float>(n, 5)) == counting<float>(n, 5)));
  }
}

__global__ void increment(device_span<int> values) {
  for (const std::size_t i : hipbuf::grid_stride(values.size())) ++values[i];
}

__global__ void copy_through_pointers(const void* from, int* to, int n) {
  for (const std::size_t i : hipbuf::grid_stride(n)) to[i] = static_cast<const int*>(from)[i];
}

TEST_CASE("owners, spans and raw pointers go to pointer parameters") {
  const hipbuf::stream s;
  const auto source = hipbuf::to_device(counting(3, 1));
  auto target = hipbuf::to_device(ints(7, 0));
  launch(copy_through_pointers, {1, 4}, s, source, target, 3);
  launch(copy_through_pointers, {1, 4}, s, source.last(2), target.subspan(3), 2);
  launch(copy_through_pointers, {1, 4}, s, source.data(), target.data() + 5, 1);
  launch(copy_through_pointers, {1, 4}, s, nullptr, device_span<int>(), -1);
  CHECK(target.to_host() == ints{1, 2, 3, 2, 3, 1, 0});
}

TEST_CASE("a kernel works on managed memory") {
  const hipbuf::stream s;
  hipbuf::managed_buffer<int> values(3);
  std::iota(values.begin(), values.end(), 0);
  launch(increment, hipbuf::cover(3), s, values);
  s.synchronize();
  CHECK(testing::as_vector(values) == counting(3, 1));
}

enum class colour : std::uint8_t { red, green };

struct pair {
  char tag;
  double weight;
};

__global__ void list(device_span<double> out, std::int8_t tiny, float real, unsigned count, std::int64_t wide,
                     bool flag, colour c, pair p) {
  const double all[] = {static_cast<double>(tiny),  real,
                        static_cast<double>(count), static_cast<double>(wide),
                        flag ? 1.0 : 0.0,           c == colour::green ? 1.0 : 0.0,
                        static_cast<double>(p.tag), p.weight};
  for (const std::size_t i : hipbuf::grid_stride(out.size())) out[i] = all[i];
}

TEST_CASE("each argument is converted to its parameter, never misread") {
  const hipbuf::stream s;
  device_buffer<double> out(8);
  launch(list, {1, 1}, s, out, -128, 2.5, std::size_t{UINT32_MAX}, -7, true, colour::green, pair{9, 0.25});
  CHECK(out.to_host() == std::vector<double>{-128, 2.5, UINT32_MAX, -7, 1, 1, 9, 0.25});
}

TEST_CASE("an integer that does not fit its parameter is refused, and nothing runs") {
  const hipbuf::stream s;
  auto out = hipbuf::to_device(std::vector<double>(8, -1));
  const auto with = [&](int tiny, std::int64_t count, std::uint64_t wide) {
    launch(list, {1, 1}, s, out, tiny, 0, count, wide, false, colour::red, pair{});
  };
  CHECK_REFUSED(bounds_error, "argument 2 of the kernel is 128, which does not fit in its signed 8-bit",
                with(128, 0, 0));
  CHECK_REFUSED(bounds_error, "is -129", with(-129, 0, 0));
  CHECK_REFUSED(bounds_error, "argument 4 of the kernel is -1, which does not fit in its unsigned", with(0, -1, 0));
  CHECK_REFUSED(bounds_error, "is 4294967296", with(0, std::int64_t{1} << 32, 0));
  CHECK_REFUSED(bounds_error, "is 18446744073709551615", with(0, 0, UINT64_MAX));
  CHECK(out.to_host() == std::vector<double>(8, -1));
}

__global__ void nothing() {}

__global__ void report_shape(device_span<unsigned> out) {
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z != 0) return;
  const unsigned shape[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
  for (int i = 0; i < 6; ++i) out[i] = shape[i];
}

TEST_CASE("a kernel gets the grid and block that were asked for") {
  const hipbuf::stream s;
  device_buffer<unsigned> out(6);
  launch(report_shape, hipbuf::launch_config{{2LL, short{3}, 4U}, dim3(5, 6, 7)}, s, out);
  CHECK(out.to_host() == counting(6, 2U));
}

__global__ void label(device_span<unsigned> line, hipbuf::device_view<unsigned, 2> grid) {
  if (blockIdx.x == 0) line[threadIdx.x] = line.subspan(threadIdx.x, 1).empty() ? 0 : threadIdx.x + 1;
  grid(blockIdx.x, threadIdx.x) = 10 * blockIdx.x;
  grid.slice(blockIdx.x, hipbuf::range{0, blockDim.x})(threadIdx.x) += threadIdx.x;
}

TEST_CASE("thread and block indices serve as indices, though ROCm 5 makes them objects") {
  const hipbuf::stream s;
  device_buffer<unsigned> line(2);
  device_buffer<unsigned> grid(4);
  launch(label, {2, 2}, s, line, grid.view(2, 2));
  CHECK(line.to_host() == std::vector<unsigned>{1, 2});
  CHECK(grid.to_host() == std::vector<unsigned>{0, 1, 10, 11});
}

__global__ void reverse_block(device_span<int> values) {
  HIP_DYNAMIC_SHARED(int, held)
  const unsigned i = threadIdx.x;
  held[i] = values[i];
  __syncthreads();
  values[i] = held[blockDim.x - 1 - i];
}

TEST_CASE("a kernel gets dynamic shared memory, up to the device's limit") {
  const hipbuf::stream s;
  const std::size_t most = s.device().limits().shared_memory_per_block;
  auto values = hipbuf::to_device(counting(4));
  launch(reverse_block, {1, 4, most}, s, values);
  CHECK_REFUSED(bounds_error, "shared_memory_per_block is " + std::to_string(most),
                launch(reverse_block, {1, 4, most + 1}, s, values));
  CHECK(values.to_host() == ints{3, 2, 1, 0});
}

TEST_CASE("a configuration past a limit is refused with that limit named") {
  const hipbuf::stream s;
  const hipbuf::device_limits limits = s.device().limits();
  CHECK_REFUSED(bounds_error, "along x: the device's max_block", launch(nothing, {1, limits.max_block[0] + 1}, s));
  CHECK_REFUSED(bounds_error, "along z: the device's max_block",
                launch(nothing, {1, {1, 1, limits.max_block[2] + 1}}, s));
  CHECK_REFUSED(bounds_error, "a block of 0 threads", launch(nothing, {1, 0}, s));
  CHECK_REFUSED(bounds_error, "max_threads_per_block", launch(nothing, {1, {limits.max_threads_per_block, 2}}, s));
  CHECK_REFUSED(bounds_error, "along y: the device's max_grid", launch(nothing, {{1, limits.max_grid[1] + 1}, 1}, s));
  CHECK_REFUSED(bounds_error, "4294967297 blocks along x", launch(nothing, {(1LL << 32) + 1, 1}, s));
  CHECK_REFUSED(bounds_error, "negative", launch(nothing, {{1, -1}, 1}, s));
  CHECK_REFUSED(bounds_error, "negative", launch(nothing, {1, 1, -1}, s));
  if (hipbuf::platform() != "nvidia") {
    CHECK_REFUSED(bounds_error, "4294967295 threads along an axis", launch(nothing, {1 << 24, 256}, s));
  }
  CHECK_NOTHROW(launch(nothing, {1, limits.max_threads_per_block}, s));
  CHECK(hipGetLastError() == hipSuccess);
}

#ifndef HIPBUF_SIMULATOR  // which has no compiler's record of a kernel
__global__ void __launch_bounds__(64) narrow() {}

TEST_CASE("a block past the kernel's own limit is refused with that limit named") {
  const hipbuf::stream s;
  CHECK_REFUSED(bounds_error, "this kernel's max_threads_per_block is 64", launch(narrow, {1, 128}, s));
  CHECK_NOTHROW(launch(narrow, {1, 64}, s));
}
#endif

TEST_CASE("cover gives the fewest blocks that hold n threads, or throws") {
  using hipbuf::cover;
  CHECK((cover(0).grid.x == 0 && cover(1).grid.x == 1 && cover(256).grid.x == 1 && cover(257).grid.x == 2));
  CHECK((cover(1000, 64).grid == 16 && cover(1000, 64).block == 64 && cover(1000).shared_bytes == 0));
  CHECK(cover(UINT32_MAX - 255).grid.x == UINT32_MAX / 256);
  CHECK_REFUSED(bounds_error, "use cover_capped", cover(std::size_t{1} << 40));
  CHECK_REFUSED(bounds_error, "use cover_capped", cover(SIZE_MAX));
  CHECK_REFUSED(bounds_error, "negative", cover(-1));
  CHECK_REFUSED(bounds_error, "0 threads", cover(1, 0));
}

TEST_CASE("cover_capped takes any count") {
  using hipbuf::cover_capped;
  CHECK((cover_capped(0).grid.x == 0 && cover_capped(257).grid.x == 2 && cover_capped(SIZE_MAX).grid.x == 65536));
  CHECK_REFUSED(bounds_error, "0 threads", cover_capped(1, 0));
}

TEST_CASE("grid_stride visits each index once, on any grid") {
  const hipbuf::stream s;
  auto visits = hipbuf::to_device(ints(testing::sized(70'001, 2001), 0));
  for (const hipbuf::launch_config& config :
       {hipbuf::launch_config{1, 1}, {3, 7}, {300, 256}, hipbuf::cover_capped(visits.size(), 1)}) {
    launch(increment, config, s, visits);
  }
  CHECK((visits.to_host() == ints(visits.size(), 4)));
}

TEST_CASE("an empty grid launches nothing") {
  const hipbuf::stream s;
  auto values = hipbuf::to_device(ints{0});
  launch(increment, {0, 1}, s, values);
  launch(increment, {{1, 1, 0}, 1}, s, values);
  CHECK(values.to_host() == ints{0});
}

TEST_CASE("a launch with a stale span or an empty stream is refused") {
  const hipbuf::stream s;
  device_buffer<int> values(4);
  CHECK_REFUSED(hipbuf::usage_error, "the stream is empty", launch(increment, {1, 1}, hipbuf::stream_ref(), values));
  const auto stale = values.span();
  values.reset();
  CHECK_REFUSED(hipbuf::hazard_error, "stale view", launch(increment, {1, 1}, s, stale));
  CHECK_REFUSED(hipbuf::hazard_error, "stale view", launch(copy_through_pointers, {1, 1}, s, nullptr, stale, 0));
}

TEST_CASE("a kernel on a non-blocking stream sees an upload that has just returned") {
  const hipbuf::stream s = testing::non_blocking();
  device_buffer<int> values(1 << 14);
  for (int round = 0; round < 10; ++round) {
    hipbuf::copy(ints(values.size(), round), values);
    launch(increment, hipbuf::cover(values.size()), s, values);
    CHECK((values.to_host(s) == ints(values.size(), round + 1)));
  }
}

TEST_CASE("launch does not wait, and a later copy with no stream waits for it") {
  const hipbuf::stream s = testing::non_blocking();
  const auto source = hipbuf::to_device(ints{10});
  auto by_span = hipbuf::to_device(ints{0});
  auto by_pointer = hipbuf::to_device(ints{0});
  launch(increment, {1, 1}, s, by_span);  // a kernel's first launch may wait while it is loaded
  launch(copy_through_pointers, {1, 1}, s, source, by_pointer, 0);
  s.synchronize();

  testing::gate busy(s);
  launch(increment, {1, 1}, s, by_span);
  launch(copy_through_pointers, {1, 1}, s, source, by_pointer, 1);
  CHECK(busy.never_waited());
  busy.open_soon();
  SECTION("of a span") { CHECK(by_span.to_host() == ints{2}); }
  SECTION("of an owner that went to a pointer") { CHECK(by_pointer.to_host() == ints{10}); }
}

}  // namespace launch_test
