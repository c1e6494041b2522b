// The fraction would be dropped.
// expect: cannot fill integers
#include <hipbuf/hipbuf.hpp>

void use(hipbuf::device_buffer<int>& counts, const hipbuf::stream& s) {
#ifdef BAD
  hipbuf::fill_async(counts, 0.5, s);
#else
  hipbuf::fill_async(counts, 5L, s);
#endif
}
