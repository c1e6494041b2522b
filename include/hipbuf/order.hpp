/// @file
/// Row-major and column-major order.
#pragma once

#include <hipbuf/detail/base/config.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// The order of a packed array's elements.
enum class order : unsigned char {
  row_major,     ///< The last index varies fastest, as in C.
  column_major,  ///< The first index varies fastest, as in Fortran.
};
/// Short for order::row_major.
inline constexpr order row_major = order::row_major;
/// Short for order::column_major.
inline constexpr order column_major = order::column_major;

}  // namespace hipbuf::inline HIPBUF_RELEASE
