// An owner is moved or cloned, never copied.
// expect: deleted
#include <hipbuf/hipbuf.hpp>

hipbuf::device_buffer<int> use(const hipbuf::device_buffer<int>& buffer) {
#ifdef BAD
  return buffer;
#else
  return buffer.clone();
#endif
}
