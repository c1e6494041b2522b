// An assertion that also works before main, after it, and in a forked child.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <hipbuf/error.hpp>

inline void expect(bool holds, hipbuf::call_site where = hipbuf::call_site::here()) {
  if (holds) return;
  (void)std::fprintf(stderr, "%s:%u: an expectation failed\n", where.file_name(), where.line());
  std::_Exit(EXIT_FAILURE);
}
