// A span of a temporary owner would dangle.
// expect: deleted
#include <hipbuf/hipbuf.hpp>

hipbuf::device_span<int> use(hipbuf::device_buffer<int>& buffer) {
#ifdef BAD
  return buffer.clone().first(1);
#else
  return buffer.first(1);
#endif
}
