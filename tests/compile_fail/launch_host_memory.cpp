// A kernel is not given host memory, even pinned.
// expect: host memory cannot be a kernel
#include <hipbuf/hipbuf.hpp>

__global__ void kernel(const int* /*values*/) {}

void use(const hipbuf::stream& s, hipbuf::pinned_buffer<int>& pinned, [[maybe_unused]] std::vector<int>& host) {
#ifdef BAD
  hipbuf::launch(kernel, {1, 1}, s, host);
#else
  hipbuf::launch(kernel, {1, 1}, s, pinned);
#endif
}
