// A const owner does not go to a parameter that may write.
// expect: differs from its parameter
#include <hipbuf/hipbuf.hpp>
#include <utility>

__global__ void kernel(hipbuf::device_span<int> /*values*/) {}

void use(const hipbuf::stream& s, hipbuf::device_buffer<int>& buffer) {
#ifdef BAD
  hipbuf::launch(kernel, {1, 1}, s, std::as_const(buffer));
#else
  hipbuf::launch(kernel, {1, 1}, s, buffer);
#endif
}
