// A kernel is not given host memory, even pinned.
// expect: host memory cannot be a kernel
#include <hipbuf/hipbuf.hpp>

__global__ void kernel(const int* /*values*/) {}

void use(const hipbuf::stream& s, [[maybe_unused]] hipbuf::pinned_buffer<int>& pinned,
         hipbuf::managed_buffer<int>& managed) {
#ifdef BAD
  hipbuf::launch(kernel, {1, 1}, s, pinned);
#else
  hipbuf::launch(kernel, {1, 1}, s, managed);
#endif
}
