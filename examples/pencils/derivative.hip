// Fourth-order central differences along periodic lines of `length` cells, which lie one after another.
__global__ void differentiate(const double* u, double* slope, int length, long long cells, double spacing) {
  const long long cell = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  if (cell >= cells) return;
  const int i = static_cast<int>(cell % length);
  const double* const line = u + (cell - i);
  const double near = line[(i + 1) % length] - line[(i + length - 1) % length];
  const double far = line[(i + 2) % length] - line[(i + length - 2) % length];
  slope[cell] = (8 * near - far) / (12 * spacing);
}
