// Owners whose elements are not simply all of an allocation.
#include "support/testing.hpp"

namespace descriptions_test {

__global__ void poke(int* target, std::size_t index) { target[index] = 5; }

TEST_CASE("a pinned region is described in its own elements") {
  const hipbuf::stream s;
  std::vector<int> host(64);
  const hipbuf::pinned_region region(host);
  hipbuf::device_buffer<int> target(64);
  hipbuf::copy_async(host, target, s);
  host[0] = 2;
  CHECK_REFUSED(hipbuf::hazard_error, "pinned region of 64 elements (256 B)", s.synchronize());
}

TEST_CASE("a write past the last element of a pitched buffer is found") {
  const hipbuf::stream s;
  hipbuf::pitched_buffer<int> image(4, 3);
  hipbuf::launch(poke, {1, 1}, s, image.data(), 3 * image.pitch() + 3);
  CHECK_REFUSED(hipbuf::hazard_error, "wrote to index 195", hipbuf::check_guards());

  const testing::reported_errors reported;
  image = hipbuf::pitched_buffer<int>(4, 3, s);
  hipbuf::launch(poke, {1, 1}, s, image.data(), 3 * image.pitch() + 4);
  image = {};
  hipbuf::check_guards();
  CHECK(testing::contains(reported.text(), "wrote to index 196"));
}

TEST_CASE("whole rows of a pitched buffer may be written, padding and all") {
  hipbuf::pitched_buffer<int> image(4, 3);
  hipbuf::fill(hipbuf::device_span(image.data(), 4 * image.pitch()), 0);
  CHECK_NOTHROW(hipbuf::check_guards());
}

}  // namespace descriptions_test
