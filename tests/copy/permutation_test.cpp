// Copies that are large enough for tiles or for realigned words, alone and in a batch, against the naive loop.
#include <cmath>

#include "support/places.hpp"

namespace permutation_test {

using testing::bytes;
using testing::layout;
using buffer = hipbuf::device_buffer<unsigned char>;

/// The last axis of a layout of bytes is that of an element's bytes.
constexpr std::size_t last = layout::rank - 1;

/// An array whose axes lie in `order`, from the fastest. Some have ghost cells, and now and then a step or run
/// backwards.
layout array_in(testing::dice& roll, const layout::sizes& extents, const std::vector<std::size_t>& order, bool plain) {
  layout a{extents};
  a.strides[last] = 1;
  std::size_t stride = extents[last];
  const bool has_ghosts = !plain && roll.one_in(2);
  for (const std::size_t axis : order) {
    if (!plain && roll.one_in(20)) stride *= 2;
    a.strides[axis] = static_cast<std::ptrdiff_t>(stride) * (!plain && roll.one_in(15) ? -1 : 1);
    stride *= extents[axis] + (has_ghosts && extents[axis] > 8 ? roll.below(4) : 0);
  }
  a.start = plain ? 0 : roll.below(16) * extents[last];
  return a;
}

/// The source ends where its buffer does, so that a sanitizer sees a read past it.
struct trial {
  trial(const layout& source_layout, const layout& destination_layout, std::size_t seed)
      : from(source_layout), to(destination_layout), expected(testing::noise(to.end() + 64, seed + 1)) {
    const bytes values = testing::noise(from.end(), seed);
    source = hipbuf::to_device(values);
    destination = hipbuf::to_device(expected);
    testing::naive_copy(values, from, expected, to);
  }

  [[nodiscard]] auto source_view() { return testing::view_in<unsigned char>(source.span(), from); }
  [[nodiscard]] auto destination_view() { return testing::view_in<unsigned char>(destination.span(), to); }
  [[nodiscard]] bool is_done() const { return destination.to_host() == expected; }

  layout from, to;
  bytes expected;
  buffer source, destination;
};

trial random_permutation(std::size_t seed, std::size_t least_bytes = 8'000) {
  testing::dice roll(seed);
  const std::size_t elements[] = {1, 2, 4, 8, 16, 24, 1, 2, 3, 6};
  const std::size_t rank = 2 + roll.below(6);
  const bool powers_of_two = roll.one_in(5);
  layout::sizes extents;
  extents.fill(1);
  extents[last] = elements[seed % std::size(elements)];
  std::size_t left = (least_bytes + roll.below(testing::sized(90'000, 30'000))) / extents[last];
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const auto even = static_cast<std::size_t>(std::pow(left, 1.0 / static_cast<double>(rank - axis)));
    const std::size_t n = axis + 1 == rank ? left : roll.one_in(3) ? 2 + roll.below(6) : 2 + roll.below(2 * even + 1);
    extents[axis] = powers_of_two ? std::bit_floor(n + 1) : n + 1;
    left /= extents[axis];
  }
  std::vector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  roll.shuffle(order);
  layout from = array_in(roll, extents, order, powers_of_two);
  if (roll.one_in(12)) from.strides[roll.below(rank)] = roll.one_in(2) ? 0 : from.strides[order[0]];
  if (!roll.one_in(6)) roll.shuffle(order);
  return {from, array_in(roll, extents, order, powers_of_two), seed};
}

TEST_CASE("random permutations of ranks 2 to 7 copy as a loop does") {
  for (std::size_t seed = 0; seed < (hipbuf::platform() == "simulator" ? 60 : testing::sized(300, 30)); ++seed) {
    trial t = random_permutation(seed);
    CAPTURE(seed, t.from.text(), t.to.text());
    hipbuf::copy(t.source_view(), t.destination_view());
    REQUIRE(t.is_done());
  }
}

TEST_CASE("large permutations, whose tiles are large and chosen by their cost, copy as a loop does", "[large-copies]") {
  // Tiles fill the shared memory once there are 256 of them.
  const std::size_t least_bytes =
      hipbuf::platform() == "simulator" ? 1'100'000 : 260 * hipbuf::detail::tile_work::capacity;
  for (std::size_t seed = 0; seed < (hipbuf::platform() == "simulator" ? 4 : testing::sized(20, 3)); ++seed) {
    trial t = random_permutation(seed, least_bytes);
    CAPTURE(seed, t.from.text(), t.to.text());
    hipbuf::copy(t.source_view(), t.destination_view());
    REQUIRE(t.is_done());
  }
}

/// Two rows of `length` bytes, which start that far into their buffers.
trial two_rows(std::size_t length, std::size_t source_start, std::size_t destination_start) {
  layout from{};
  from.extents.fill(1);
  from.extents[0] = 2;
  from.extents[last] = length;
  from.strides[last] = 1;
  layout to = from;
  from.strides[0] = static_cast<std::ptrdiff_t>(length + 1);
  to.strides[0] = static_cast<std::ptrdiff_t>(length + 7);
  from.start = source_start;
  to.start = destination_start;
  return {from, to, length};
}

TEST_CASE("long rows are right at every alignment of their starts and ends") {
  for (std::size_t n = 0; n < std::size_t{16} * 4 * testing::sized(4, 1); ++n) {
    trial t = two_rows(310 + n * 7 % 61, n / 16 % 4, n % 16);
    CAPTURE(t.from.text(), t.to.text());
    hipbuf::copy(t.source_view(), t.destination_view());
    REQUIRE(t.is_done());
  }
}

TEST_CASE("permutations and unaligned rows are right together in a batch, and in a graph of it") {
  std::vector<trial> trials;
  for (std::size_t n = 0; n < testing::sized(40, 10); ++n) {
    trials.push_back(random_permutation(1000 + n));
    trials.push_back(two_rows(1 + 997 * n, n % 5, n % 16));
  }
  hipbuf::copy_batch batch;
  for (trial& t : trials) batch.add(t.source_view(), t.destination_view());
  const hipbuf::stream s;
  SECTION("run") { hipbuf::copy(batch, s); }
  SECTION("captured, and replayed when the batch has gone") {
    const hipbuf::graph g = hipbuf::capture(s, [&] { hipbuf::copy_async(batch, s); });
    batch.clear();
    g.launch(s);
    s.synchronize();
  }
  for (const trial& t : trials) {
    CAPTURE(t.from.text(), t.to.text());
    REQUIRE(t.is_done());
  }
}

using byte_matrix = hipbuf::device_view<unsigned char, 2>;

__host__ __device__ inline unsigned char value_at(std::size_t i, std::size_t j) {
  return static_cast<unsigned char>((i * 31 + j) % 251);
}

__global__ void number(byte_matrix m) {
  for (const std::size_t n : hipbuf::grid_stride(m.size())) {
    m(n / m.extent(1), n % m.extent(1)) = value_at(n / m.extent(1), n % m.extent(1));
  }
}

__global__ void look_for_wrong(byte_matrix m, hipbuf::device_span<int> found) {
  for (const std::size_t n : hipbuf::grid_stride(m.size())) {
    if (m(n / m.extent(1), n % m.extent(1)) != value_at(n / m.extent(1), n % m.extent(1))) found[0] = 1;
  }
}

/// Whether a matrix arrives in column-major order, and in rows that start one byte further on.
void check_matrix_of(std::size_t rows, std::size_t columns) {
  const hipbuf::stream s;
  buffer source(rows * columns), destination(rows * (columns + 1));
  hipbuf::device_buffer<int> found(1);
  hipbuf::fill(found, 0);
  const byte_matrix from = source.view(rows, columns);
  hipbuf::launch(number, hipbuf::cover_capped(from.size()), s, from);
  const byte_matrix shifted = destination.view(rows, columns + 1).slice(hipbuf::whole, hipbuf::range{1, columns + 1});
  for (const byte_matrix& to : {destination.view(hipbuf::column_major, rows, columns), shifted}) {
    for (const bool batched : {false, true}) {
      CAPTURE(rows, columns, to.stride(0), batched);
      hipbuf::fill(destination, 255);
      hipbuf::copy_batch batch;
      batched ? hipbuf::copy(batch.add(from, to), s) : hipbuf::copy(from, to, s);
      hipbuf::launch(look_for_wrong, hipbuf::cover_capped(to.size()), s, to, found);
      REQUIRE(found.to_host(s)[0] == 0);
    }
  }
}

TEST_CASE("a matrix of bytes is transposed and shifted") { check_matrix_of(23, 331); }

#if !defined(HIPBUF_SIMULATOR) && !defined(HIPBUF_SLOW_DEVICE)
TEST_CASE("matrices of more than 2^32 bytes are transposed and shifted") {
  SKIP_IF(hipbuf::device::current().memory().free < std::size_t{12} << 30U, "it needs 12 GiB of free device memory");
  check_matrix_of(65'537, 65'539);
  check_matrix_of(3, (std::size_t{1} << 32U) / 3 + 1001);
}
#endif

}  // namespace permutation_test
