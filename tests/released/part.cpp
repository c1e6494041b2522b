// A library, built once with a release's headers and once with today's. PART is its name.
#include <hipbuf/hipbuf.hpp>

namespace {

__global__ void reverse(int* values) {
  __shared__ int seen[4];
  seen[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = seen[3 - threadIdx.x];
}

}  // namespace

/// Gives `n`, by way of a pool and a kernel.
/// @throws hipbuf::bounds_error if it is negative.
extern "C" int PART(int n) {
  const hipbuf::stream s;
  hipbuf::device_buffer<int> pooled(n < 0 ? n : 4, s);
  hipbuf::fill(pooled, 0, s);
  hipbuf::fill(pooled.first(1), n, s);
  hipbuf::launch(reverse, {1, 4}, s, pooled);
  return pooled.to_host()[3];
}
