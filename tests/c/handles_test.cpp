// The handles of hipbuf.h among threads, and what needs C++ to set up.
#include <hipbuf/hipbuf.h>

#include <atomic>
#include <thread>

#include "support/testing.hpp"

namespace handles_test {

TEST_CASE("of threads that use and free one buffer together, just one frees it, and each has its own message") {
  for (std::size_t round = 0; round < testing::sized(50, 3); ++round) {
    hipbuf_buffer buffer{};
    REQUIRE(hipbuf_buffer_allocate(8, 1, nullptr, &buffer) == HIPBUF_SUCCESS);
    std::atomic<int> freed{0}, wrong{0};
    const auto use_and_free = [&] {
      hipbuf_buffer_info info{};
      const hipbuf_status used = hipbuf_buffer_describe(buffer, &info);
      const hipbuf_status ended = hipbuf_buffer_free(buffer);
      freed += ended == HIPBUF_SUCCESS ? 1 : 0;
      const bool right = used == HIPBUF_SUCCESS ? info.bytes == 8 : used == HIPBUF_INVALID_HANDLE;
      wrong += right && (*hipbuf_last_error() == '\0') == (ended == HIPBUF_SUCCESS) ? 0 : 1;
    };
    std::array threads{std::thread(use_and_free), std::thread(use_and_free), std::thread(use_and_free)};
    for (std::thread& each : threads) each.join();
    CHECK(freed == 1);
    CHECK(wrong == 0);
  }
}

TEST_CASE("a foreign stream is borrowed, and outlives its handle") {
  const testing::foreign_stream theirs;
  hipbuf_stream s{};
  REQUIRE(hipbuf_stream_wrap(theirs.ref().native(), &s) == HIPBUF_SUCCESS);
  CHECK(hipbuf_stream_synchronize(s) == HIPBUF_SUCCESS);
  CHECK(hipbuf_stream_destroy(s) == HIPBUF_SUCCESS);
  CHECK(theirs.ref().is_done());
}

TEST_CASE("OpenMP's number for a device goes through HIP_VISIBLE_DEVICES") {
  SKIP_IF(hipbuf::platform() == "nvidia", "there one variable serves both");
  int number = -1;
  REQUIRE(hipbuf_device_current(&number) == HIPBUF_SUCCESS);  // the runtime has read its variables
  const auto with = [&](const char* list) {
    const testing::scoped_variable visible("HIP_VISIBLE_DEVICES", list), other("CUDA_VISIBLE_DEVICES", nullptr);
    return hipbuf_device_openmp_number(0, &number) == HIPBUF_SUCCESS ? number : -1;
  };
  CHECK(std::vector{with(nullptr), with("3,1"), with(" 2\r"), with("GPU-a1")} == std::vector{0, 3, 2, -1});
}

}  // namespace handles_test
