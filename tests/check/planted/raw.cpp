// Bugs in programs that take raw pointers and handles, or mix in raw HIP.
#include "planted.hpp"

namespace planted {

using hipbuf::check;

PLANTED(raw_pointers_race, "race on the device buffer") {
  const stream a = named("a"), b = named("b");
  auto in = ones(), out = ones();
  launch(set_between, one_block, a, in.data(), 0, n);  // <-
  if (fixed) b.wait(a);
  launch(twice_raw, one_block, b, in.data(), out.data());  // <-
}

PLANTED(native_handle_race, "on stream \"b\" writes it") {
  const stream a = named("a"), b = named("b");
  auto field = ones();
  const hipbuf::stream_ref borrowed((fixed ? a : b).native(), a.device());
  launch(set, one_block, a, field);         // <-
  launch(set, one_block, borrowed, field);  // <-
}

PLANTED(raw_memset_race, "the raw write at") {
  const stream a = named("a"), b = named("b");
  auto in = ones(), out = ones();
  hipbuf::declare_write(in, a);  // <-
  check(hipMemsetAsync(in.data(), 0, in.size_bytes(), a.native()));
  if (fixed) b.wait(a);
  launch(twice, one_block, b, in, out);  // <-
}

PLANTED(raw_download_race, "this raw read on") {
  const stream a = named("a"), b = named("b");
  auto field = ones();
  pinned_buffer<float> host(n);
  launch(set, one_block, a, field);  // <-
  const stream& s = fixed ? a : b;
  hipbuf::declare_read(field, s);  // <-
  check(hipMemcpyAsync(host.data(), field.data(), field.size_bytes(), hipMemcpyDeviceToHost, s.native()));
}

PLANTED(raw_wait_for_the_wrong_stream, "race on") {
  const stream a = named("a"), b = named("b");
  auto field = ones();
  launch(set, one_block, a, field);  // <-
  const stream& awaited = fixed ? a : b;
  check(hipStreamSynchronize(awaited.native()));
  hipbuf::declare_wait(awaited);
  fill_async(field, 0.F, b);  // <-
}

PLANTED(raw_event_wait_too_early, "race on") {
  const stream a = named("a"), b = named("b");
  auto field = ones();
  hipbuf::event ready = a.record();
  launch(set, one_block, a, field);  // <-
  if (fixed) ready.record(a);
  check(hipStreamWaitEvent(b.native(), ready.native(), 0));
  hipbuf::declare_wait(b, ready);
  fill_async(field, 0.F, b);  // <-
}

PLANTED(raw_work_on_another_stream, "call used_on") {
  const stream home = named("home"), other = named("other");
  device_buffer<float> work(n, home);  // <-
  if (fixed) work.used_on(other);
  hipbuf::declare_write(work, other);  // <-
  check(hipMemsetAsync(work.data(), 0, work.size_bytes(), other.native()));
}

PLANTED(raw_work_outlives_free, "it goes back to its pool") {
  const stream home = named("home"), other = named("other");
  device_buffer<float> work(n, home);  // <-
  other.wait(home);
  hipbuf::declare_write(work, other);  // <-
  check(hipMemsetAsync(work.data(), 0, work.size_bytes(), other.native()));
  if (fixed) home.wait(other);
  work.reset();  // <-
}

PLANTED(pool_hides_a_missing_wait, "race on") {
  const stream home = named("home"), other = named("other");
  device_buffer<float> work(n, home), out(n);
  fill_async(work, 1.F, home);  // <-
  if (fixed) other.wait(home);
  copy_async(work, out, other);  // <-
}

PLANTED(pointer_kept_after_free, "stale pointer") {
  const stream s;
  device_buffer<float> work(n, s);  // <-
  float* const kept = work.data();
  if (!fixed) work.reset();                       // <-
  launch(set_between, one_block, s, kept, 0, n);  // <-
}

PLANTED(span_longer_than_buffer, "reaches 4 bytes past its end") {
  const stream s;
  device_buffer<float> field(n, s);                                  // <-
  fill_async(device_span(field.data(), fixed ? n : n + 1), 0.F, s);  // <-
}

}  // namespace planted
