// Reads of what nothing wrote.
#include "planted.hpp"

namespace planted {

PLANTED(download_of_fresh_memory, "reads element 0, which nothing has written") {
  device_buffer<float> field(n);  // <-
  if (fixed) hipbuf::fill(field, 0.F);
  (void)field.to_host();  // <-
}

PLANTED(short_upload, "reads element 999") {
  device_buffer<float> field(n);  // <-
  device_buffer<float> spare(n);
  field.copy_from(std::vector<float>(fixed ? n : n - 1));
  hipbuf::copy(field, spare);  // <-
}

PLANTED(recycled_block, "unwritten memory in the pooled device buffer") {
  const stream s;
  {
    device_buffer<float> earlier(n, s);
    fill_async(earlier, 1.F, s);
  }
  device_buffer<float> later(n, s);  // <-
  if (fixed) launch(set, one_block, s, later);
  (void)later.to_host(s);  // <-
}

PLANTED(raw_memset_counts_elements, "unwritten memory") {
  const stream s;
  device_buffer<float> field(n);  // <-
  hipbuf::check(hipMemsetAsync(field.data(), 0, fixed ? field.size_bytes() : field.size(), s.native()));
  (void)field.to_host(s);  // <-
}

PLANTED(upload_of_fresh_pinned, "unwritten memory in the pinned buffer") {
  const stream s;
  auto field = ones();
  pinned_buffer<float> host(n);  // <-
  if (fixed) std::fill(host.begin(), host.end(), 1.F);
  copy_async(host, field, s);  // <-
}

}  // namespace planted
