// The 0 must not pass for a null stream or a device.
// expect: deleted
#include <hipbuf/hipbuf.hpp>

void use(int n) {
#ifdef BAD
  const hipbuf::device_buffer<int> buffer(n, 0);
#else
  const hipbuf::device_buffer<int> buffer(n, hipbuf::device{0});
#endif
}
