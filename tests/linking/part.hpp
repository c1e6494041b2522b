// What the libraries of these tests offer. Each has its own copy of all of hipbuf's inline code.
#pragma once

#include <hipbuf/hipbuf.hpp>

namespace linking {

struct part {
  bool (*has_kernels)();
  hipbuf::device_buffer<int> (*from_default_pool)(int n, hipbuf::stream_ref s);
  void (*add_one)(hipbuf::device_span<int> values, hipbuf::stream_ref s);
  hipbuf::error_handler (*set_error_handler)(hipbuf::error_handler);
};

// Static, so that each library runs its own.
[[maybe_unused]] static part make_part(decltype(part::add_one) add_one) {
  return {[] { return hipbuf::has_kernels(); },
          [](int n, hipbuf::stream_ref s) { return hipbuf::device_buffer<int>(n, s); }, add_one,
          [](hipbuf::error_handler handler) { return hipbuf::set_error_handler(handler); }};
}

}  // namespace linking

extern "C" [[gnu::visibility("default")]] void linking_plain_part(linking::part& result);
extern "C" [[gnu::visibility("default")]] void linking_kernel_part(linking::part& result);
