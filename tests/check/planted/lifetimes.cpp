// Views that outlive their owners, and owners that outlive the program.
#include "planted.hpp"

namespace planted {

PLANTED(view_after_reset, "stale view: fill") {
  device_buffer<float> field(n);  // <-
  const device_span<float> all = field;
  if (!fixed) field.reset();  // <-
  hipbuf::fill(all, 0.F);     // <-
}

PLANTED(view_after_resize, "stale view: copy") {
  device_buffer<float> field(n);  // <-
  auto grid = field.view(10, 100);
  field.resize(2 * n);  // <-
  if (fixed) grid = field.first(n).view(10, 100);
  const std::vector<float> host(n);
  hipbuf::copy(hipbuf::view(host, 10, 100), grid);  // <-
}

PLANTED(view_after_address_is_reused, "freed by its destructor") {
  const stream s;
  device_span<float> all;
  {
    device_buffer<float> first(n, s);  // <-
    all = first;
  }
  device_buffer<float> second(n, s);
  if (fixed) all = second;
  launch(set, one_block, s, all);  // <-
}

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): these are the bugs
PLANTED(leak, "leak of 1 device buffer (3.9 KiB)") {
  auto* const field = new device_buffer<float>(n);  // <-
  if (fixed) delete field;
}

PLANTED(pooled_leak, "leak of 3 pooled device buffers") {
  const stream s;
  for (int step = 0; step < 3; ++step) {
    auto* const work = new device_buffer<float>(n, s);  // <-
    if (fixed) delete work;
  }
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

}  // namespace planted
