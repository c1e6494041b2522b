// Fills and strided copies in the constructor and destructor of a global, when the runtime may not know the kernels.
#include <cstdlib>
#include <hipbuf/buffer.hpp>
#include <hipbuf/copy.hpp>
#include <vector>

#include "expect.hpp"

#ifdef HIPBUF_SIMULATOR
#include "support/runtime_variant.hpp"
#endif

namespace {

/// The simulator cannot see when a file's kernels come and go, so it is told.
void register_kernels([[maybe_unused]] bool registered) {
#ifdef HIPBUF_SIMULATOR
  testing::exchange_variant({.kernels_unregistered = !registered});
#endif
}

void fill_and_pack() {
  hipbuf::device_buffer<double> all(8);
  hipbuf::device_buffer<double> packed(4);
  hipbuf::fill(all, 0.1);
  hipbuf::copy(all.view(4, 2).slice(hipbuf::whole, 1), packed.view(4));
  expect(packed.to_host() == std::vector(4, 0.1));
  expect(hipGetLastError() == hipSuccess);
}

struct global {
  global() {
    register_kernels(false);
    fill_and_pack();
  }
  global(const global&) = delete;
  global& operator=(const global&) = delete;
  ~global() { fill_and_pack(); }  // NOLINT(bugprone-exception-escape): one that escapes fails the test
} const early;

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): one that escapes fails the test
  register_kernels(true);
  expect(std::atexit([] { register_kernels(false); }) == 0);
  fill_and_pack();
#ifdef HIPBUF_SIMULATOR
  expect(hipbuf::sim::calls("hipLaunchKernel") == 2);
#endif
}
