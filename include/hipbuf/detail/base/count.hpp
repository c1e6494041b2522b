// Parameters that take any integer type, and refuse what does not fit.
#pragma once

#include <hipbuf/detail/base/refuse.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// No object is larger, so that a distance between any two of its bytes is a ptrdiff_t.
inline constexpr size_t max_bytes = ~size_t{0} / 2;

template <integer I>
HIPBUF_DETAIL_HOST_DEVICE constexpr bool is_negative(I value) noexcept {
  return value != I{} && !(value > I{});
}

/// A parameter that takes any integer type, and refuses a negative or oversized value. It notes its call site.
struct count {
  template <integer I>
  HIPBUF_DETAIL_HOST_DEVICE constexpr count(I n, call_site site = call_site::here())
      : value(static_cast<size_t>(n)), where(site) {
    if (is_negative(n)) refuse(site, "a count, offset or index of %lld is negative", value);
    if (static_cast<I>(value) != n) refuse(site, "a count, offset or index does not fit in 64 bits");
  }
  template <coordinate I>
  HIPBUF_DETAIL_HOST_DEVICE constexpr count(I n, call_site site = call_site::here()) : count(+n, site) {}
  HIPBUF_DETAIL_HOST_DEVICE constexpr operator size_t() const noexcept { return value; }

  size_t value;
  call_site where;
};

/// The same for a value that may be negative.
struct signed_count {
  template <integer I>
  HIPBUF_DETAIL_HOST_DEVICE constexpr signed_count(I n, call_site site = call_site::here())
      : value(static_cast<ptrdiff_t>(n)) {
    if (static_cast<I>(value) != n || (value < 0) != is_negative(n) || value < -static_cast<ptrdiff_t>(max_bytes)) {
      refuse(site, "%llu does not fit in a signed 64-bit stride or bound", static_cast<size_t>(n));
    }
  }
  template <coordinate I>
  HIPBUF_DETAIL_HOST_DEVICE constexpr signed_count(I n) : signed_count(+n) {}
  HIPBUF_DETAIL_HOST_DEVICE constexpr operator ptrdiff_t() const noexcept { return value; }

  ptrdiff_t value;
};

/// The bytes in `n` elements of `size` bytes each, if an object can have that many.
HIPBUF_DETAIL_HOST_DEVICE constexpr size_t checked_bytes(size_t n, size_t size, call_site where) {
  if (n > max_bytes / size) {
    refuse(where, "%llu elements of %llu bytes overflow: at most %llu fit", n, size, max_bytes / size);
  }
  return n * size;
}

template <integer I>
HIPBUF_DETAIL_HOST_DEVICE constexpr void check_index(I index, size_t extent) {
  if (is_negative(index) || static_cast<size_t>(index) >= extent) {
    refuse({}, "index %lld is out of range for an extent of %llu", static_cast<size_t>(index), extent);
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
