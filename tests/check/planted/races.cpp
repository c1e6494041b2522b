// Races between streams, in programs that use nothing but the library.
#include "planted.hpp"

namespace planted {

PLANTED(kernel_before_upload, "race on the device buffer") {
  const stream io = named("io"), compute = named("compute");
  const auto host = pinned_ones();
  device_buffer<float> in(n);  // <-
  device_buffer<float> out(n);
  copy_async(host, in, io);  // <-
  if (fixed) compute.wait(io);
  launch(twice, one_block, compute, in, out);  // <-
}

PLANTED(download_before_kernel, "on stream \"compute\" writes it") {
  const stream io = named("io"), compute = named("compute");
  pinned_buffer<float> host(n);
  device_buffer<float> out(n);           // <-
  launch(set, one_block, compute, out);  // <-
  if (fixed) io.wait(compute.record());
  copy_async(out, host, io);  // <-
}

PLANTED(overwrite_under_reader, "on stream \"a\" reads it") {
  const stream a = named("a"), b = named("b");
  auto in = ones(), out = ones();
  launch(twice, one_block, a, in, out);  // <-
  if (fixed) a.synchronize();
  fill_async(in, 0.F, b);  // <-
}

PLANTED(event_recorded_too_early, "race on") {
  const stream a = named("a"), b = named("b");
  auto in = ones(), out = ones();
  hipbuf::event ready = a.record();
  launch(set, one_block, a, in);  // <-
  if (fixed) ready.record(a);
  b.wait(ready);
  launch(twice, one_block, b, in, out);  // <-
}

PLANTED(wait_the_wrong_way, "first have stream \"b\" wait for stream \"a\"") {
  const stream a = named("a"), b = named("b");
  auto field = ones();
  launch(set, one_block, a, field);  // <-
  fixed ? b.wait(a) : a.wait(b);
  launch(set, one_block, b, field);  // <-
}

PLANTED(poll_of_the_wrong_stream, "race on") {
  const stream a = named("a"), b = named("b");
  auto field = ones();
  launch(set, one_block, a, field);  // <-
  while (!(fixed ? a : b).is_done()) continue;
  fill_async(field, 0.F, b);  // <-
}

PLANTED(null_stream_and_non_blocking, "on the null stream") {
  const stream a(hipbuf::stream_options{.non_blocking = !fixed});
  const hipbuf::stream_ref null(nullptr, hipbuf::device::current());
  auto field = ones();
  launch(set, one_block, a, field);  // <-
  fill_async(field, 0.F, null);      // <-
}

PLANTED(halves_overlap, "race on") {
  const stream a = named("a"), b = named("b");
  auto field = ones();
  launch(set, one_block, a, field.first(n / 2));                   // <-
  launch(set, one_block, b, field.last(n / 2 + (fixed ? 0 : 1)));  // <-
}

PLANTED(interleaved_columns_meet, "race on") {
  const stream a = named("a"), b = named("b");
  auto field = ones();
  const auto grid = field.view(50, 20);
  fill_async(grid.slice(hipbuf::whole, hipbuf::range{0, 20, 2}), 0.F, a);              // <-
  fill_async(grid.slice(hipbuf::whole, hipbuf::range{1, 20, fixed ? 2 : 3}), 1.F, b);  // <-
}

PLANTED(pooled_second_use, "race on the pooled device buffer") {
  const stream home = named("home"), other = named("other");
  auto out = ones();
  device_buffer<float> work(n, home);  // <-
  fill_async(work, 0.F, other);
  home.wait(other);
  launch(set, one_block, home, work);          // <-
  if (fixed) other.wait(home);                 // the pool orders only the first use
  launch(twice, one_block, other, work, out);  // <-
}

}  // namespace planted
