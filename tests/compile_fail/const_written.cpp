// A const owner has const elements.
// expect: the destination is const
#include <hipbuf/hipbuf.hpp>
#include <utility>

void use(hipbuf::device_buffer<int>& buffer) {
#ifdef BAD
  hipbuf::fill(std::as_const(buffer), 0);
#else
  hipbuf::fill(buffer, 0);
#endif
}
