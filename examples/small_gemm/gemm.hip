// c[p] = a[p] * b[p] for a batch of M x K and K x N matrices, one block for each product.
// With the sizes known to the compiler, the operands fit in shared arrays and the inner loop unrolls.
#include <hipbuf/hipbuf.hpp>

template <int M, int N, int K>
__global__ void gemm(hipbuf::device_view<const REAL, 3> a, hipbuf::device_view<const REAL, 3> b,
                     hipbuf::device_view<REAL, 3> c) {
  __shared__ REAL left[M][K];
  __shared__ REAL right[K][N];
  const unsigned p = blockIdx.x;
  for (unsigned i = threadIdx.x; i < M * K; i += blockDim.x) left[i / K][i % K] = a(p, i / K, i % K);
  for (unsigned i = threadIdx.x; i < K * N; i += blockDim.x) right[i / N][i % N] = b(p, i / N, i % N);
  __syncthreads();

  for (unsigned i = threadIdx.x; i < M * N; i += blockDim.x) {
    REAL sum = 0;
    for (int k = 0; k < K; ++k) sum += left[i / N][k] * right[k][i % N];
    c(p, i / N, i % N) = sum;
  }
}
