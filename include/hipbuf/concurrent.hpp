/// @file
/// Telling checked mode that kernels may use the same memory at once.
#pragma once

#include <hipbuf/detail/launch/kernel_argument.hpp>
#include <hipbuf/view.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// An owner, span or view as a kernel's argument, with the promise that the kernel's writes to it are atomic or
/// disjoint from those of other such uses. Checked mode lets two such uses overlap in time, and still reports a race
/// with any other use. The kernel's parameter is what it would be without this.
template <detail::operand Memory>
[[nodiscard]] auto concurrent(Memory&& memory) {
  static_assert(detail::lasting<Memory>, "hipbuf: a temporary owner cannot be a kernel's argument");
  return detail::concurrent_use<detail::kernel_view_type_of<Memory>>{detail::kernel_view_of(memory)};
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
