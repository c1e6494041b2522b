/// @file
/// The exceptions: `error`, and those that derive from it.
#pragma once

#include <hipbuf/call_site.hpp>
#include <hipbuf/detail/base/text.hpp>
#include <stdexcept>
#include <string>

// The exceptions are outside the versioned namespace, so that one version of the library catches those of another.
// Their layout must never change.

/// Everything in the library.
namespace hipbuf {

/// The base of every exception of the library. `what()` starts with the caller's file and line.
class HIPBUF_DETAIL_SHARED error : public std::runtime_error {
 public:
  /// An error with that message, blamed on that place.
  [[gnu::cold]] explicit error(const std::string& message, call_site where = call_site::here())
      : std::runtime_error(where.line() == 0
                               ? detail::format("%s", message.c_str())
                               : detail::format("%s:%u: %s", where.file_name(), where.line(), message.c_str())),
        where_(where) {}

  /// The call that failed. Operators and `slice` cannot know it, and give line 0.
  [[nodiscard]] call_site where() const noexcept { return where_; }

 private:
  call_site where_;
};

/// The HIP runtime reported a failure.
class HIPBUF_DETAIL_SHARED hip_error : public error {
 public:
  /// An error with the runtime's status and that message.
  hip_error(hipError_t code, const std::string& message, call_site where = call_site::here())
      : error(message, where), code_(code) {}

  /// The runtime's status.
  [[nodiscard]] hipError_t code() const noexcept { return code_; }

 private:
  hipError_t code_;
};

/// An allocation could not be served.
class HIPBUF_DETAIL_SHARED out_of_memory : public hip_error {
 public:
  /// An error with the code `hipErrorOutOfMemory` and that message.
  explicit out_of_memory(const std::string& message, call_site where = call_site::here())
      : hip_error(hipErrorOutOfMemory, message, where) {}
};

// These spell out their constructors, since nvcc 12.9 crashes on inheriting one that defaults a call site.

/// A size, offset, shape or launch configuration is out of range, overflows or overlaps.
class HIPBUF_DETAIL_SHARED bounds_error : public error {
 public:
  /// An error with that message.
  explicit bounds_error(const std::string& message, call_site where = call_site::here()) : error(message, where) {}
};

/// A call that is wrong whatever its sizes, such as one on a moved-from stream or on the wrong kind of memory.
class HIPBUF_DETAIL_SHARED usage_error : public error {
 public:
  /// An error with that message.
  explicit usage_error(const std::string& message, call_site where = call_site::here()) : error(message, where) {}
};

/// A memory bug in the program, such as the use of a view after its owner was freed.
class HIPBUF_DETAIL_SHARED hazard_error : public error {
 public:
  /// An error with that message.
  explicit hazard_error(const std::string& message, call_site where = call_site::here()) : error(message, where) {}
};

/// Source compiled at run time was rejected.
class HIPBUF_DETAIL_SHARED compile_error : public error {
 public:
  /// An error whose `what()` is the message followed by the log.
  compile_error(const std::string& message, const std::string& log, call_site where = call_site::here())
      : error(detail::format("%s\n%s", message.c_str(), log.c_str()), where), log_(log) {}

  /// All that the compiler printed.
  [[nodiscard]] std::string log() const { return log_.what(); }

 private:
  std::runtime_error log_;  // a string that copies without throwing, as an exception's members must
};

}  // namespace hipbuf
