#pragma once

#include <hipbuf/hipbuf.hpp>

/// Queues on `s` the sum of each row of `block`.
void sum_rows_async(hipbuf::device_view<const int, 2> block, hipbuf::device_span<int> sums, hipbuf::stream_ref s);
