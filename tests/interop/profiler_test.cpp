#include <hipbuf/interop/profiler.hpp>

#include "support/testing.hpp"

namespace profiler_test {

#ifdef __HIP_PLATFORM_NVIDIA__
// With no tool attached NVTX keeps no state, so all that can go wrong is an error left behind.
TEST_CASE("ranges need no profiler") {
  {
    const hipbuf::profiler_range range("outer");
    hipbuf::profiler_mark("mark");
  }
  CHECK(hipGetLastError() == hipSuccess);
}
#else
int depth() {
  const int level = roctxRangePushA("probe");
  roctxRangePop();
  return level;
}

TEST_CASE("ranges nest, and end with their scope however it ends") {
  const int before = depth();
  const auto failing_step = [&] {
    const hipbuf::profiler_range outer("outer");
    const hipbuf::profiler_range inner("inner %s");
    hipbuf::profiler_mark("mark");
    CHECK(depth() == before + 2);
    throw std::runtime_error("the step failed");
  };
  CHECK_THROWS_AS(failing_step(), std::runtime_error);
  CHECK(depth() == before);
}
#endif

}  // namespace profiler_test
