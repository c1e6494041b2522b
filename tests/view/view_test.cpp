// The shapes of views. section_test.cpp moves data through them.
#include <array>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "support/testing.hpp"

namespace view_test {

using hipbuf::bounds_error;
using hipbuf::column_major;
using hipbuf::range;
using hipbuf::whole;
using numbers = std::vector<long long>;

static_assert(std::is_trivially_copyable_v<hipbuf::device_view<float, 0>>);
static_assert(std::is_trivially_copyable_v<hipbuf::host_view<float, 15>>);
static_assert(std::is_convertible_v<hipbuf::device_view<int, 2>, hipbuf::device_view<const int, 2>>);
static_assert(!std::is_constructible_v<hipbuf::device_view<int, 2>, hipbuf::device_view<const int, 2>>);
static_assert(!std::is_constructible_v<hipbuf::device_view<int, 2>, hipbuf::host_view<int, 2>>);
static_assert(!std::is_constructible_v<hipbuf::host_view<int, 2>, hipbuf::device_view<int, 2>>);
static_assert(!std::is_copy_constructible_v<hipbuf::pitched_buffer<int>>);
static_assert(std::is_nothrow_move_constructible_v<hipbuf::pitched_buffer<int>>);

template <class View>
numbers extents(const View& v) {
  numbers all;
  for (std::size_t i = 0; i != v.rank(); ++i) all.push_back(static_cast<long long>(v.extent(i)));
  return all;
}

template <class View>
numbers strides(const View& v) {
  numbers all;
  for (std::size_t i = 0; i != v.rank(); ++i) all.push_back(v.stride(i));
  return all;
}

numbers elements(hipbuf::host_view<const int, 1> v) {
  numbers all;
  for (std::size_t i = 0; i < v.size(); ++i) all.push_back(v(i));
  return all;
}

TEST_CASE("a packed view is row-major unless it is asked to be column-major") {
  auto data = testing::counting(30);
  const auto rows = hipbuf::view(data, 2, 3, 4);
  CHECK(extents(rows) == numbers{2, 3, 4});
  CHECK(strides(rows) == numbers{12, 4, 1});
  CHECK(rows(1, 2, 0) == 20);
  CHECK(rows.data() == data.data());
  CHECK(rows.size() == 24);
  CHECK(rows.size_bytes() == 24 * sizeof(int));
  CHECK((rows.is_contiguous() && !rows.is_contiguous(column_major)));

  const auto columns = hipbuf::view(data, column_major, 2, 3, 4);
  CHECK(strides(columns) == numbers{1, 2, 6});
  CHECK(columns(1, 2, 0) == 5);
  CHECK((columns.is_contiguous(column_major) && !columns.is_contiguous()));
  columns(0, 0, 1) = -1;
  CHECK(data[6] == -1);
}

TEST_CASE("owners, spans, ranges and raw pointers all give views") {
  hipbuf::device_buffer<int> device(12);
  hipbuf::pinned_buffer<int> pinned(12);
  hipbuf::managed_buffer<int> managed(12);
  int array[12] = {};
  static_assert(std::is_same_v<decltype(device.view(3, 4)), hipbuf::device_view<int, 2>>);
  static_assert(std::is_same_v<decltype(std::as_const(device).view(3, 4)), hipbuf::device_view<const int, 2>>);
  static_assert(std::is_same_v<decltype(hipbuf::view(device, 3, 4)), hipbuf::device_view<int, 2>>);
  static_assert(std::is_same_v<decltype(pinned.view(3, 4)), hipbuf::host_view<int, 2>>);
  static_assert(std::is_same_v<decltype(managed.view(3, 4)), hipbuf::device_view<int, 2>>);
  static_assert(std::is_same_v<decltype(hipbuf::view(std::as_const(array), 12)), hipbuf::host_view<const int, 1>>);
  CHECK(device.subspan(4).view(2, 4).data() == device.data() + 4);
  CHECK(pinned.view(column_major, 3, 4).data() == pinned.data());
  CHECK(hipbuf::view(std::span(array).last(6), 2, 3).data() == array + 6);

  CHECK(strides(hipbuf::device_view<int, 2>(device.data(), 3, 4)) == numbers{4, 1});
  CHECK(strides(hipbuf::device_view<int, 2>(device.data(), column_major, 3, 4)) == numbers{1, 3});
  CHECK(&hipbuf::host_view<int, 2>(array + 8, {3, 2}, {-4, 2})(2, 1) == array + 2);
  CHECK(&hipbuf::host_view<int, 2>(array + 8, std::array{3U, 2U}, std::array{-4L, 2L})(2, 1) == array + 2);
  CHECK_REFUSED(bounds_error, "12 elements at a null pointer", hipbuf::host_view<int, 2>(nullptr, 3, 4));
}

TEST_CASE("a view of rank 0 is one element") {
  std::vector<int> data{7, 8};
  const auto one = hipbuf::view(data);
  static_assert(decltype(one)::rank() == 0);
  CHECK(one() == 7);
  CHECK(one.size() == 1);
  CHECK(one.reshape(1, 1)(0, 0) == 7);
  CHECK(hipbuf::view(data, 1, 2).slice(0, 1)() == 8);
  CHECK(hipbuf::host_view<int, 0>(&data[1])() == 8);
  CHECK_REFUSED(bounds_error, "rank 0 has no axis 0", one.extent(0));

  CHECK(hipbuf::host_view<int, 0>().empty());
  CHECK_REFUSED(bounds_error, "empty", hipbuf::host_view<int, 0>()());
  data.clear();
  CHECK_REFUSED(bounds_error, "needs 1 elements", hipbuf::view(data));
}

template <std::size_t... Axis>
bool indexes_as_bits(std::vector<int>& data, std::index_sequence<Axis...> /*axes*/) {
  constexpr std::size_t rank = sizeof...(Axis);
  constexpr std::size_t bits = 0x4d2b % (std::size_t{1} << rank);
  const auto v = hipbuf::view(data, column_major, ((void)Axis, 2)...);
  const auto reversed = v.permute((rank - 1 - Axis)...);
  return v.rank() == rank && v.size() == std::size_t{1} << rank && v((bits >> Axis & 1)...) == int{bits} &&
         reversed((bits >> (rank - 1 - Axis) & 1)...) == int{bits} && reversed.is_contiguous();
}

template <std::size_t... Less>
std::vector<bool> for_each_rank(std::vector<int>& data, std::index_sequence<Less...> /*ranks*/) {
  return {indexes_as_bits(data, std::make_index_sequence<Less + 1>{})...};
}

TEST_CASE("views of every rank from 1 to 15 index and permute") {
  auto data = testing::counting(1 << 15);
  CHECK(for_each_rank(data, std::make_index_sequence<15>{}) == std::vector<bool>(15, true));
}

TEST_CASE("explicit strides may be negative, zero or leave gaps") {
  const auto data = testing::counting(12);
  CHECK(elements(hipbuf::view(data, {4}, {3}, 2)) == numbers{2, 5, 8, 11});
  CHECK(elements(hipbuf::view(data, {3}, {-5}, 10)) == numbers{10, 5, 0});
  CHECK(elements(hipbuf::view(data, {3}, {0}, 4)) == numbers{4, 4, 4});
  CHECK(hipbuf::view(data, {3, 4}, {-4, 1}, 8)(2, 3) == 3);
  CHECK(hipbuf::view(data, {1, 12}, {PTRDIFF_MAX, 1}).is_contiguous());
}

TEST_CASE("a view that reaches outside its range is refused") {
  const auto data = testing::counting(12);
  CHECK_REFUSED(bounds_error, "needs 15 elements, and its span has 12", hipbuf::view(data, 3, 5));
  CHECK_REFUSED(bounds_error, "needs 13 elements", hipbuf::view(data, {4}, {3}, 3));
  CHECK_REFUSED(bounds_error, "needs 13 elements", hipbuf::view(data, {2}, {-1}, 12));
  CHECK_REFUSED(bounds_error, "1 elements before the start", hipbuf::view(data, {3}, {-5}, 9));
  CHECK_REFUSED(bounds_error, "view_test.cpp:" + std::to_string(__LINE__), hipbuf::view(data, 13));
}

TEST_CASE("extents and strides that are negative or wrap are refused") {
  const auto data = testing::counting(12);
  const std::size_t half = std::size_t{1} << 32;
  CHECK_REFUSED(bounds_error, "-3 is negative", hipbuf::view(data, -3, -4));
  CHECK_REFUSED(bounds_error, "-4 is negative", hipbuf::view(data, 0, -4));
  CHECK_REFUSED(bounds_error, "overflows", hipbuf::view(data, half, half));
  CHECK_REFUSED(bounds_error, "overflows", hipbuf::view(data, half, 0, half));
  CHECK_REFUSED(bounds_error, "overflows", hipbuf::view(data, {half, half}, {0, 0}));
  CHECK_REFUSED(bounds_error, "overflows", hipbuf::view(data, {5}, {std::int64_t{1} << 62}));
  CHECK_REFUSED(bounds_error, "does not fit", hipbuf::view(data, {2}, {SIZE_MAX}, 1));
  CHECK_REFUSED(bounds_error, "does not fit", hipbuf::view(data, {1}, {PTRDIFF_MIN}));
}

TEST_CASE("a view with an extent of 0 is empty, and needs no memory") {
  const std::vector<int> none;
  const auto v = hipbuf::view(none, 3, 0, 5);
  CHECK(v.empty());
  CHECK(extents(v) == numbers{3, 0, 5});
  CHECK(extents(v.slice(2, whole, range{1, 5, 2})) == numbers{0, 2});
  CHECK(extents(v.reshape(0, 7)) == numbers{0, 7});
  CHECK(hipbuf::device_view<int, 3>().empty());
  CHECK_REFUSED(bounds_error, "extent of 0", v(0, 0, 0));
}

TEST_CASE("indices and axes are checked on the host") {
  const auto data = testing::counting(12);
  const auto v = hipbuf::view(data, 3, 4);
  CHECK(v(std::int8_t{2}, 3ULL) == 11);
  CHECK_REFUSED(bounds_error, "index 4 is out of range for an extent of 4", v(0, 4));
  CHECK_REFUSED(bounds_error, "index -1 is out of range for an extent of 4", v(1, -1));
  CHECK_REFUSED(bounds_error, "index 3 is out of range for an extent of 3", v.slice(3, whole));
  CHECK_REFUSED(bounds_error, "rank 2 has no axis 2", v.extent(2));
  CHECK_REFUSED(bounds_error, "has no axis", v.stride(SIZE_MAX));
}

TEST_CASE("a range picks what a loop would, or is refused") {
  const auto data = testing::counting(5);
  const auto v = hipbuf::view(data, 5);
  for (const int step : {-7, -3, -2, -1, 1, 2, 3, 7}) {
    for (int begin = -2; begin <= 6; ++begin) {
      for (int end = -2; end <= 6; ++end) {
        CAPTURE(begin, end, step);
        if (step > 0 ? 0 <= begin && begin <= end && end <= 5 : -1 <= end && end <= begin && begin < 5) {
          numbers expected;
          for (int i = begin; step > 0 ? i < end : i > end; i += step) expected.push_back(i);
          CHECK(elements(v.slice(range{begin, end, step})) == expected);
        } else {
          CHECK_REFUSED(bounds_error, "outside an extent of 5", v.slice(range{begin, end, step}));
        }
      }
    }
  }
  CHECK(elements(v.slice(range{1, 5, PTRDIFF_MAX})) == numbers{1});
  CHECK_REFUSED(bounds_error, "step of 0", range{0, 5, 0});
  CHECK_REFUSED(bounds_error, "does not fit", range{4U, SIZE_MAX, -1});
}

TEST_CASE("an index in a slice drops its axis, and slices compose") {
  const auto data = testing::counting(120);
  const auto v = hipbuf::view(data, 4, 5, 6);
  const auto plane = v.slice(range{3, -1, -1}, 2, range{1, 6, 2});
  CHECK(extents(plane) == numbers{4, 3});
  CHECK(strides(plane) == numbers{-30, 2});
  CHECK(&plane(1, 2) == &v(2, 2, 5));
  CHECK_FALSE(plane.is_contiguous());
  CHECK(elements(plane.slice(range{3, 0, -2}, 0)) == numbers{13, 73});
  CHECK(v.slice(range{1, 3}, whole, whole).is_contiguous());
}

TEST_CASE("permute reorders the axes, each of which it must name once") {
  const auto data = testing::counting(24);
  const auto v = hipbuf::view(data, 2, 3, 4);
  const auto turned = v.permute(1, 2, 0);
  CHECK(extents(turned) == numbers{3, 4, 2});
  CHECK(&turned(2, 3, 1) == &v(1, 2, 3));
  CHECK(v.permute(2, 1, 0).is_contiguous(column_major));
  CHECK_REFUSED(bounds_error, "axis 1 twice", v.permute(1, 0, 1));
  CHECK_REFUSED(bounds_error, "no axis 3", v.permute(0, 1, 3));
  CHECK_REFUSED(bounds_error, "negative", v.permute(0, 1, -1));
}

TEST_CASE("reshape keeps the order of a contiguous view, and refuses any other") {
  const auto data = testing::counting(24);
  const auto v = hipbuf::view(data, 2, 3, 4);
  CHECK(v.reshape(4, 6)(2, 1) == 13);
  CHECK(v.slice(1, whole, whole).reshape(12)(0) == 12);
  CHECK(v.permute(2, 1, 0).reshape(column_major, 4, 6)(2, 1) == 6);
  CHECK_REFUSED(bounds_error, "reshape of 24 elements into 20", v.reshape(4, 5));
  CHECK_REFUSED(bounds_error, "contiguous", v.reshape(column_major, 4, 6));
  CHECK_REFUSED(bounds_error, "contiguous", v.slice(whole, whole, range{0, 2}).reshape(12));
}

/// As in the standard's layouts, the stride of rank 0 is declared and cannot be called.
template <std::size_t Rank>
struct mdspan {
  using element_type = int;
  static constexpr std::size_t rank() { return Rank; }
  [[nodiscard]] int* data_handle() const { return data; }
  [[nodiscard]] int extent(std::size_t i) const { return sizes.at(i); }
  [[nodiscard]] int stride(std::size_t i) const {
    static_assert(Rank != 0);
    return steps.at(i);
  }
  [[nodiscard]] bool is_strided() const { return strided; }

  int* data;
  std::array<int, Rank> sizes{};
  std::array<int, Rank> steps{};
  bool strided = true;
};

TEST_CASE("anything shaped like std::mdspan gives a view") {
  auto data = testing::counting(12);
  const auto v = hipbuf::view(mdspan<2>{data.data(), {2, 3}, {1, 4}});
  static_assert(std::is_same_v<decltype(v), const hipbuf::host_view<int, 2>>);
  CHECK(extents(v) == numbers{2, 3});
  CHECK(v(1, 2) == 9);
  CHECK(hipbuf::view(mdspan<0>{&data[5]})() == 5);
  CHECK_REFUSED(bounds_error, "negative", hipbuf::view(mdspan<2>{data.data(), {2, -3}, {1, 4}}));
  CHECK_REFUSED(bounds_error, "not strided", hipbuf::view(mdspan<2>{data.data(), {2, 3}, {1, 4}, false}));

  auto buffer = hipbuf::to_device(data);
  std::vector<int> back(3);
  hipbuf::copy(hipbuf::device_view<const int, 1>(mdspan<1>{buffer.data(), {3}, {5}}), back);
  CHECK(back == std::vector{0, 5, 10});
}

TEST_CASE("a view follows its owner through a move, and is stale once that is freed") {
  auto owner = hipbuf::to_device(testing::counting(6));
  const auto column = owner.view(6).reshape(2, 3).permute(1, 0).slice(1, whole);
  auto moved = std::move(owner);
  std::vector<int> back(2);
  hipbuf::copy(column, back);
  CHECK(back == std::vector{1, 4});
  moved.reset();
  CHECK_REFUSED(hipbuf::hazard_error, "stale view", hipbuf::copy(column, back));
  CHECK_REFUSED(hipbuf::hazard_error, "stale view", hipbuf::fill(column, 0));
}

__global__ void number(hipbuf::device_view<int, 2> v) {
  for (const std::size_t i : hipbuf::grid_stride(v.size())) v(i / v.extent(1), i % v.extent(1)) = static_cast<int>(i);
}

__global__ void derive(hipbuf::device_span<const int> flat, hipbuf::device_view<int, 0> result) {
  const auto cube = flat.view(2, 3, 4);
  const auto plane = cube.permute(2, 0, 1).slice(range{3, -1, -1}, 1, whole);
  result() = 100 * plane(1, 2) + cube.reshape(6, 4)(1, 1);
}

TEST_CASE("a kernel writes through a strided view") {
  const hipbuf::stream s;
  auto buffer = hipbuf::to_device(std::vector<int>(12, -1));
  hipbuf::launch(number, {1, 4}, s, buffer.view(3, 4).slice(range{2, -1, -1}, range{0, 4, 2}));
  CHECK(buffer.to_host(s) == std::vector{4, -1, 5, -1, 2, -1, 3, -1, 0, -1, 1, -1});
}

TEST_CASE("a kernel makes, slices, permutes and reshapes views") {
  const hipbuf::stream s;
  const auto flat = hipbuf::to_device(testing::counting(24));
  hipbuf::device_buffer<int> result(1);
  hipbuf::launch(derive, {1, 1}, s, flat, result.view());
  CHECK(result.to_host(s) == std::vector{2205});
}

TEST_CASE("every row of a pitched buffer starts on a multiple of 256 bytes") {
  const hipbuf::pitched_buffer<float> floats(3, 65);
  CHECK(numbers{3, 65} == extents(floats.view()));
  CHECK((floats.rows() == 3 && floats.columns() == 65 && floats.size() == 195));
  CHECK(floats.pitch() == 128);
  CHECK(floats.pitch_bytes() == 512);
  CHECK(reinterpret_cast<std::uintptr_t>(floats.data()) % 256 == 0);
  CHECK(floats.device() == hipbuf::device::current());
  CHECK(hipbuf::pitched_buffer<float>(3, 64).pitch() == 64);
  CHECK(hipbuf::pitched_buffer<testing::blob<12>>(2, 5).pitch_bytes() == 768);
}

TEST_CASE("copy, fill and launch take a pitched buffer, and leave its padding alone") {
  const hipbuf::stream s;
  hipbuf::memory_pool pool;
  hipbuf::pitched_buffer<int> image(3, 5, s, pool);
  CHECK(pool.stats().used >= 3 * image.pitch_bytes());
  const hipbuf::device_span<int> padded(image.data(), 3 * image.pitch());
  hipbuf::fill(padded, -1, s);
  const auto holds = [&](const std::vector<int>& values) {
    std::vector<int> expected(padded.size(), -1);
    for (std::size_t i = 0; i < 15; ++i) expected[i / 5 * image.pitch() + i % 5] = values[i];
    std::vector<int> found(padded.size());
    hipbuf::copy(padded, found, s);
    return found == expected;
  };
  hipbuf::fill_async(image, 9, s);
  CHECK(holds(std::vector<int>(15, 9)));
  hipbuf::launch(number, hipbuf::cover(15), s, image);
  CHECK(holds(testing::counting(15)));
  const auto values = testing::counting(15, 100);
  hipbuf::copy(hipbuf::view(values, 3, 5), image, s);
  CHECK(holds(values));
  std::vector<int> back(15);
  hipbuf::copy(std::as_const(image), hipbuf::view(back, 3, 5));
  CHECK(back == values);
}

TEST_CASE("a pitched buffer may be empty or moved, and refuses sizes that wrap") {
  CHECK(hipbuf::pitched_buffer<int>().empty());
  CHECK(hipbuf::pitched_buffer<int>(0, 5).data() == nullptr);
  const hipbuf::pitched_buffer<int> no_columns(5, 0);
  CHECK((no_columns.empty() && no_columns.rows() == 5));
  CHECK(no_columns.pitch_bytes() % 256 == 0);
  CHECK_REFUSED(bounds_error, "negative", hipbuf::pitched_buffer<int>(2, -1));
  CHECK_REFUSED(bounds_error, "overflow", hipbuf::pitched_buffer<char>(1, SIZE_MAX));
  CHECK_REFUSED(bounds_error, "overflow", hipbuf::pitched_buffer<char>(std::size_t{1} << 56, 1));

  hipbuf::pitched_buffer<int> first(2, 3);
  const auto kept = first.view();
  hipbuf::pitched_buffer<int> second(std::move(first));
  CHECK(first.rows() == 0);  // NOLINT(bugprone-use-after-move)
  CHECK(second.data() == kept.data());
  second = {};
  CHECK_REFUSED(hipbuf::hazard_error, "stale view", hipbuf::fill(kept, 0));
}

}  // namespace view_test
