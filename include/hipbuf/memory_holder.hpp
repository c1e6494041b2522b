/// @file
/// A line of the program, and the memory that it holds.
#pragma once

#include <cstddef>
#include <hipbuf/detail/base/config.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE {

/// The memory of one kind that one line allocated.
struct memory_holder {
  std::string file;            ///< As the compiler was given it, or "" if it is unknown.
  unsigned line = 0;           ///< The line.
  int device = 0;              ///< The device that holds it, or -1 for pinned host memory.
  std::size_t bytes = 0;       ///< The room for elements, without rounding.
  std::size_t buffers = 0;     ///< How many allocations that is.
  std::size_t peak_bytes = 0;  ///< The most that `bytes` has been.
  std::size_t made = 0;        ///< How many allocations the line has ever made.
  std::string name = {};       ///< What C or Fortran called them, or "".
};

/// Which lines a report has.
enum class report_lines : unsigned char {
  live,  ///< Those that hold memory now.
  all,   ///< Also those that have freed all of theirs.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
