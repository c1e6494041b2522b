// A copy never converts or reinterprets elements.
// expect: different element types
#include <hipbuf/hipbuf.hpp>
#include <vector>

void use(const std::vector<int>& host, hipbuf::device_buffer<float>& buffer) {
#ifdef BAD
  hipbuf::copy(host, buffer);
#else
  hipbuf::copy(host, buffer.as<int>());
#endif
}
