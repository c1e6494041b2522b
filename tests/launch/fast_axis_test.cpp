// Views whose type says which axis has stride 1.
#include "support/testing.hpp"

namespace fast_axis_test {

using hipbuf::bounds_error;
using hipbuf::column_major;
using hipbuf::device_view;
using hipbuf::range;
using hipbuf::row_major;
using hipbuf::whole;
using ints = std::vector<int>;

template <hipbuf::order From, hipbuf::order To>
__global__ void add_matrix(device_view<const int, 2, From> from, device_view<int, 2, To> to) {
  for (const std::size_t n : hipbuf::grid_stride(to.size())) {
    to(n / to.extent(1), n % to.extent(1)) += from(n / to.extent(1), n % to.extent(1));
  }
}

struct fixture {
  hipbuf::stream s;
  hipbuf::device_buffer<int> from = hipbuf::to_device(testing::counting(12));
  hipbuf::device_buffer<int> to = hipbuf::to_device(ints(4));
};

TEST_CASE_METHOD(fixture, "the other strides of a view with a fast axis are free") {
  const auto backwards = from.view(3, 4).slice(range{2, -1, -2}, range{1, 3});
  hipbuf::launch(add_matrix<row_major, column_major>, hipbuf::cover(4), s, backwards, to.view(column_major, 2, 2));
  CHECK(to.to_host(s) == ints{9, 1, 10, 2});
}

TEST_CASE_METHOD(fixture, "a pitched buffer is row-major") {
  hipbuf::pitched_buffer<int> image(2, 2, s);
  hipbuf::fill_async(image, 7, s);
  hipbuf::launch(add_matrix<row_major, row_major>, hipbuf::cover(4), s, image, to.view(2, 2));
  CHECK(to.to_host(s) == ints(4, 7));
}

TEST_CASE_METHOD(fixture, "another stride along the fast axis is refused at the launch, unless it is never taken") {
  const auto add = [&](auto source, auto target) {
    hipbuf::launch(add_matrix<row_major, row_major>, hipbuf::cover(4), s, source, target);
  };
  CHECK_REFUSED(bounds_error, "axis 1 of the view has stride 2", add(from.view(column_major, 2, 2), to.view(2, 2)));
  CHECK_REFUSED(bounds_error, "fast_axis_test.cpp", add(from.view(2, 2), to.view(2, 2).slice(whole, range{1, -1, -1})));
  add(from.view(column_major, 4, 1), to.view(4, 1));
  add(from.view(column_major, 4, 3).slice(range{0, 0}, whole), to.view(0, 3));
  CHECK(to.to_host(s) == ints{0, 1, 2, 3});
}

TEST_CASE_METHOD(fixture, "a view with a fast axis is an ordinary view too, and goes stale as one does") {
  const device_view<const int, 2, row_major> fast = from.view(3, 4).slice(range{1, 3}, range{0, 2});
  const device_view<const int, 2> ordinary = fast;
  CHECK(ordinary.data() == from.data() + 4);
  hipbuf::copy(fast, to.view(2, 2));
  hipbuf::launch(add_matrix<row_major, row_major>, hipbuf::cover(4), s, fast, to.view(2, 2));
  CHECK(to.to_host(s) == ints{8, 10, 16, 18});
  from.reset();
  CHECK_THROWS_AS(hipbuf::launch(add_matrix<row_major, row_major>, hipbuf::cover(4), s, fast, to.view(2, 2)),
                  hipbuf::hazard_error);
}

}  // namespace fast_axis_test
