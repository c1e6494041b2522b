// Bad indices in kernels, which HIPBUF_CHECK_INDICES finds.
#include "planted.hpp"

namespace planted {

__global__ void shift(device_span<const float> in, device_span<float> out, int by) {
  for (std::size_t i : hipbuf::grid_stride(out.size())) out[i] = in[i + static_cast<std::size_t>(by)];
}

__global__ void set_cell(hipbuf::device_view<float, 2> grid, int row, int column) { grid(row, column) = 0; }

PLANTED(index_past_a_span, "index 1000 is out of range for an extent of 1000") {
  const stream s;
  auto in = ones(), out = ones();
  launch(shift, one_block, s, in, out, fixed ? 0 : 1);
  s.synchronize();
}

PLANTED(index_past_an_axis, "index 20 is out of range for an extent of 20") {
  const stream s;
  auto field = ones();
  launch(set_cell, {1, 1}, s, field.view(50, 20), fixed ? 20 : 5, fixed ? 5 : 20);
  s.synchronize();
}

}  // namespace planted
