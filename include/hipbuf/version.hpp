/// @file
/// Versions: of a driver, of a runtime, and the compute capability of a device.
#pragma once

#include <compare>
#include <hipbuf/detail/base/config.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// A version or a compute capability.
struct version {
  int major = 0;  ///< The part before the dot.
  int minor = 0;  ///< The part after it.
  /// Orders by `major`, then `minor`.
  friend std::strong_ordering operator<=>(const version&, const version&) = default;
  /// Compares both parts. nvcc would not define the one that is implied.
  friend bool operator==(const version&, const version&) = default;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
