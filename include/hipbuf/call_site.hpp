/// @file
/// The place that a call was made from.
#pragma once

#include <hipbuf/detail/base/config.hpp>

// The exceptions hold a call_site, so like them it is outside the versioned namespace.
namespace hipbuf {

/// The file and line that a call was made from. Functions take one as a defaulted last parameter; a wrapper of your
/// own can do the same and pass it on, so that errors name the wrapper's caller.
class call_site {
 public:
  /// No known place.
  constexpr call_site() noexcept = default;

  /// The place of this call or, as a default argument, of the call that it is an argument of.
  // std::source_location gives the wrong line under clang 15.
  HIPBUF_DETAIL_HOST_DEVICE static constexpr call_site here(const char* file = __builtin_FILE(),
                                                            unsigned line = __builtin_LINE()) noexcept {
    call_site site;
    site.file_ = file;
    site.line_ = line;
    return site;
  }

  /// The file as the compiler was given it, or "" if unknown.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr const char* file_name() const noexcept { return file_; }
  /// The line, or 0 if unknown.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr unsigned line() const noexcept { return line_; }

 private:
  const char* file_ = "";
  unsigned line_ = 0;
};

}  // namespace hipbuf
