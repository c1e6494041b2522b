#include "part.hpp"

namespace linking {

__global__ void add_one(hipbuf::device_span<int> values) {
  for (std::size_t i : hipbuf::grid_stride(values.size())) ++values[i];
}

}  // namespace linking

void linking_kernel_part(linking::part& result) {
  result = linking::make_part([](hipbuf::device_span<int> values, hipbuf::stream_ref s) {
    hipbuf::launch(linking::add_one, hipbuf::cover(values.size()), s, values);
  });
}
