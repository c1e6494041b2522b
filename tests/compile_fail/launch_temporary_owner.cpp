// A temporary owner is gone before the kernel runs.
// expect: a temporary owner cannot be
#include <hipbuf/hipbuf.hpp>

__global__ void kernel(hipbuf::device_span<const int> /*values*/) {}

void use(const hipbuf::stream& s, const hipbuf::device_buffer<int>& buffer) {
#ifdef BAD
  hipbuf::launch(kernel, {1, 1}, s, buffer.clone());
#else
  hipbuf::launch(kernel, {1, 1}, s, buffer);
#endif
}
