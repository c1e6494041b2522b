#include "row_sums.hpp"

__global__ void sum_rows(hipbuf::device_view<const int, 2> block, hipbuf::device_span<int> sums) {
  for (std::size_t row : hipbuf::grid_stride(sums.size())) {
    int sum = 0;
    for (std::size_t column = 0; column < block.extent(1); ++column) sum += block(row, column);
    sums[row] = sum;
  }
}

void sum_rows_async(hipbuf::device_view<const int, 2> block, hipbuf::device_span<int> sums, hipbuf::stream_ref s) {
  hipbuf::launch(sum_rows, hipbuf::cover(sums.size()), s, block, sums);
}
