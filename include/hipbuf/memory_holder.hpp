/// @file
/// A line of the program, and the memory that it holds.
#pragma once

#include <cstddef>
#include <hipbuf/detail/base/config.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE {

/// The live memory of one kind that one line allocated.
struct memory_holder {
  std::string file;         ///< As the compiler was given it, or "" if it is unknown.
  unsigned line = 0;        ///< The line.
  int device = 0;           ///< The device that holds it, or -1 for pinned host memory.
  std::size_t bytes = 0;    ///< The room for elements, without rounding.
  std::size_t buffers = 0;  ///< How many allocations that is.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
