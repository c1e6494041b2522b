// Reads settings from the environment. An empty variable counts as unset, and a malformed one is an error.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <hipbuf/detail/base/failure.hpp>
#include <optional>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A whole number. With `sized` it is a number of bytes, which may end in K, M, G or T, or KiB and so on.
[[gnu::cold]] inline std::optional<std::size_t> number_from_environment(const char* name, call_site where,
                                                                        bool sized = false,
                                                                        const char* expected = "a whole number") {
  const char* const text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  char* rest = nullptr;
  errno = 0;
  const std::size_t value = std::strtoull(text, &rest, 10);
  int shift = 0;
  for (int unit = 0; sized && shift == 0 && unit < 4; ++unit) {
    if (*rest != "KMGT"[unit] && *rest != "kmgt"[unit]) continue;
    shift = 10 * (unit + 1);
    rest += std::strcmp(rest + 1, "iB") == 0 ? 3 : 1;
  }
  if (*text < '0' || *text > '9' || *rest != '\0' || errno != 0 || value > SIZE_MAX >> shift) {
    fail<usage_error>(where, "%s is \"%s\", which is not %s", name, text,
                      sized ? "a size such as 1048576, 512M or 8GiB" : expected);
  }
  return value << shift;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
