/// @file
/// The extents of a grid or a block.
#pragma once

#include <cstddef>
#include <hipbuf/detail/base/count.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// The extents of a grid or a block. Unlike `dim3` it takes any integer type, and narrows nothing.
struct dimensions {
  /// From one to three integers.
  /// @throws bounds_error if any is negative.
  template <detail::integer I>
  constexpr dimensions(I nx, detail::count ny = 1, detail::count nz = 1, call_site where = call_site::here())
      : x(detail::count(nx, where)), y(ny), z(nz) {}
  /// The same extents as a `dim3`.
  dimensions(const dim3& d) noexcept : x(d.x), y(d.y), z(d.z) {}

  std::size_t x;  ///< The extent that varies fastest.
  std::size_t y;  ///< The second.
  std::size_t z;  ///< The third.

  /// Compares the extents.
  friend bool operator==(const dimensions&, const dimensions&) = default;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
