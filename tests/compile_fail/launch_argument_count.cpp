// A kernel gets one argument for each parameter.
// expect: different number of arguments
#include <hipbuf/hipbuf.hpp>

__global__ void kernel(int /*a*/, int /*b*/) {}

void use(const hipbuf::stream& s) {
#ifdef BAD
  hipbuf::launch(kernel, {1, 1}, s, 1);
#else
  hipbuf::launch(kernel, {1, 1}, s, 1, 2);
#endif
}
