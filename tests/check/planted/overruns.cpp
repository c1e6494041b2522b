// Writes just outside a buffer.
#include "planted.hpp"

namespace planted {

PLANTED(overrun, "something wrote to index 1000") {
  const stream s;
  device_buffer<float> field(n);                                          // <-
  launch(set_between, one_block, s, field.data(), 0, fixed ? n : n + 1);  // <-
}

PLANTED(underrun, "something wrote to index -1") {
  const stream s;
  device_buffer<float> field(n);                                       // <-
  launch(set_between, one_block, s, field.data(), fixed ? 0 : -1, n);  // <-
}

PLANTED(pooled_overrun, "overrun of the pooled device buffer") {
  const stream s;
  device_buffer<float> field(n, s);  // <-
  const device_buffer<float> neighbour(n, s);
  launch(set_between, one_block, s, field.data(), 0, fixed ? n : n + 1);  // <-
}

PLANTED(pooled_underrun_on_another_stream, "underrun of the pooled device buffer") {
  const stream home = named("home"), other = named("other");
  const device_buffer<float> neighbour(n, home);
  device_buffer<float> field(n, home);                              // <-
  launch(set_between, one_block, other, field, fixed ? 0 : -3, n);  // <-
}

PLANTED(overrun_found_on_demand, "overrun of") {
  const stream s;
  device_buffer<float> field(n, s);                                // <-
  launch(set_between, one_block, s, field, 0, fixed ? n : n + 8);  // <-
  hipbuf::check_guards();                                          // <-
}

PLANTED(host_overruns_pinned, "overrun of the pinned buffer") {
  pinned_buffer<float> host(n);  // <-
  float* const values = host.data();
  for (int i = 0; i < (fixed ? n : n + 1); ++i) values[i] = 1;
  host.reset();  // <-
}

}  // namespace planted
