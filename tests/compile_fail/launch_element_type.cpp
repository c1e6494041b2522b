// The pointers would convert, but the kernel would step through the elements by the wrong size.
// expect: differs from its parameter
#include <hipbuf/hipbuf.hpp>

struct point {
  float x;
};
struct particle : point {
  float mass;
};

__global__ void kernel(point* /*points*/) {}

void use(const hipbuf::stream& s, hipbuf::device_span<particle> particles) {
#ifdef BAD
  hipbuf::launch(kernel, {1, 1}, s, particles);
#else
  hipbuf::launch(kernel, {1, 1}, s, particles.as<point>());
#endif
}
