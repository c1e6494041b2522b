// For the Fortran and C tests, which give FACTOR in their flags.
__global__ void scale(double* values, int n, double offset) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = (FACTOR) * values[i] + offset;
}

struct pair {
  double x, y;
};

__global__ void __launch_bounds__(128) add_pair(hipbuf::device_span<double> values, pair step) {
  for (auto i : hipbuf::grid_stride(values.size())) values[i] += i % 2 == 0 ? step.x : step.y;
}
