// A floating-point argument is not truncated.
// expect: cannot be a kernel.s integer argument
#include <hipbuf/hipbuf.hpp>

__global__ void kernel(int /*n*/) {}

void use(const hipbuf::stream& s) {
#ifdef BAD
  hipbuf::launch(kernel, {1, 1}, s, 2.5);
#else
  hipbuf::launch(kernel, {1, 1}, s, 2L);
#endif
}
