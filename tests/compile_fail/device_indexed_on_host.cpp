// The host cannot index device memory. The simulator refuses it at run time.
// gpu-only
// expect: __device__ function
#include <hipbuf/hipbuf.hpp>

int use(hipbuf::device_buffer<int>& buffer) {
#ifdef BAD
  return buffer.span()[0];
#else
  return buffer.to_host()[0];
#endif
}
