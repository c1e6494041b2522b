// Pinned memory that is touched while a transfer is pending.
#include "planted.hpp"

namespace planted {

PLANTED(host_writes_under_upload, "the host changed the pinned buffer") {
  const stream s;
  auto field = ones();
  pinned_buffer<float> host(n);  // <-
  hipbuf::fill(host, 1.F);
  copy_async(host, field, s);  // <-
  if (fixed) s.synchronize();
  host[500] = 2;
  s.synchronize();  // <-
}

PLANTED(slot_refilled_in_a_loop, "under a queued upload") {
  const stream s;
  device_buffer<float> field(2 * n);
  pinned_buffer<float> slot(n);  // <-
  for (int part = 0; part < 2; ++part) {
    for (float& x : slot) x = static_cast<float>(part);
    copy_async(slot, field.subspan(part * n, n), s);  // <-
    if (fixed) s.record().synchronize();
  }
}

PLANTED(slot_reused_for_download, "race on the pinned buffer") {
  const stream up = named("up"), down = named("down");
  auto in = ones(), out = ones();
  auto slot = pinned_ones();
  copy_async(slot, in, up);  // <-
  if (fixed) down.wait(up);
  copy_async(out, slot, down);  // <-
}

PLANTED(region_uploaded_before_download, "race on the pinned region") {
  const stream up = named("up"), down = named("down");
  auto in = ones(), out = ones();
  std::vector<float> host(n);
  const hipbuf::pinned_region region(host);  // <-
  copy_async(out, host, down);               // <-
  if (fixed) down.synchronize();
  copy_async(host, in, up);  // <-
}

}  // namespace planted
