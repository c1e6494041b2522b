// Builds messages. printf-style formatting keeps failure paths small, and quick to compile.
#pragma once

#include <cstdarg>
#include <cstddef>
#include <cstdio>
#include <hipbuf/detail/base/release.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

[[gnu::cold, gnu::format(printf, 1, 0)]] inline std::string vformat(const char* pattern, std::va_list arguments) {
  std::va_list again;
  va_copy(again, arguments);
  const int size = std::vsnprintf(nullptr, 0, pattern, again);
  va_end(again);
  std::string text(size > 0 ? static_cast<std::size_t>(size) : 0, ' ');
  (void)std::vsnprintf(text.data(), text.size() + 1, pattern, arguments);
  return text;
}

[[gnu::cold, gnu::format(printf, 1, 2)]] inline std::string format(const char* pattern, ...) {
  std::va_list arguments;
  va_start(arguments, pattern);
  std::string text = vformat(pattern, arguments);
  va_end(arguments);
  return text;
}

/// " at FILE:LINE". Calls from C and Fortran may have a label in place of that, or nothing.
[[gnu::cold]] inline std::string at_text(const char* file, unsigned line) {
  return line != 0 ? format(" at %s:%u", file, line) : format(*file != '\0' ? " at \"%s\"" : "%s", file);
}

/// "[2, 3, 4]".
template <class Integer>
[[gnu::cold]] std::string list_text(const Integer* numbers, std::size_t n) {
  std::string text = "[";
  for (std::size_t i = 0; i < n; ++i) text += format(i == 0 ? "%lld" : ", %lld", static_cast<long long>(numbers[i]));
  return text + "]";
}

/// A size as people read it: "512 B", "6.0 GiB".
struct byte_text {
  [[gnu::cold]] explicit byte_text(std::size_t bytes) noexcept {
    auto amount = static_cast<double>(bytes);
    int unit = -1;
    for (std::size_t rest = bytes; rest >= 1024; rest /= 1024, amount /= 1024) ++unit;
    if (unit < 0) {
      (void)std::snprintf(text, sizeof text, "%zu B", bytes);
    } else {
      (void)std::snprintf(text, sizeof text, "%.1f %ciB", amount, "KMGTPE"[unit]);
    }
  }

  char text[24] = {};
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
