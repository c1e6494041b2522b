// Usage: consumer PLATFORM. Succeeds if it was built for that platform and its kernel works there.
#include <hipbuf/hipbuf.hpp>
#include <vector>

__global__ void twice(hipbuf::device_span<int> values) {
  for (std::size_t i : hipbuf::grid_stride(values.size())) values[i] *= 2;
}

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): an exception fails the test
  if (argc != 2 || hipbuf::platform() != argv[1]) return 2;
  const hipbuf::stream s;
  auto values = hipbuf::to_device(std::vector{1, 2, 3});
  hipbuf::launch(twice, hipbuf::cover(values.size()), s, values);
  return values.to_host() == std::vector{2, 4, 6} ? 0 : 1;
}
