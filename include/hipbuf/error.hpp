/// @file
/// The exceptions, `check`, and the handler for errors that cannot be thrown.
#pragma once

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <hipbuf/detail/platform.hpp>

// This one includes nothing, and takes its macros from the header above.
#include <hipbuf/detail/kernel_side.hpp>

#include <hipbuf/detail/text.hpp>
#include <stdexcept>
#include <string>

/// Everything in the library.
namespace hipbuf {

/// The base of every exception of the library. `what()` starts with the caller's file and line.
class HIPBUF_DETAIL_SHARED error : public std::runtime_error {
 public:
  /// An error with that message, blamed on that place.
  [[gnu::cold, gnu::noinline]] explicit error(const std::string& message, call_site where = call_site::here())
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

/// Receives errors that cannot be thrown: those in destructors, in host callbacks and at exit.
/// It may be called from any thread, and must neither throw nor call HIP.
using error_handler = void (*)(const error&);

namespace detail {

struct error_state {
  std::atomic<error_handler> handler{nullptr};
  std::atomic<bool> hazard_printed{false};
};

HIPBUF_DETAIL_SHARED inline error_state& errors() noexcept {
  static error_state state;
  return state;
}

[[gnu::cold, gnu::noinline]] inline void report(const error& e) noexcept {
  if (const error_handler handler = errors().handler.load()) return handler(e);
  (void)std::fprintf(stderr, "hipbuf: %s\n", e.what());
  if (dynamic_cast<const hazard_error*>(&e) != nullptr) errors().hazard_printed = true;
}

/// Hands the exception being caught to the handler.
[[gnu::cold, gnu::noinline]] inline void report_current_exception() noexcept {
  try {
    throw;
  } catch (const hip_error& e) {
    if (e.code() != hipErrorDeinitialized) report(e);  // NVIDIA's answer while the process exits
  } catch (const error& e) {
    report(e);
  } catch (const std::exception& e) {
    report(error(e.what(), {}));
  } catch (...) {
    report(error("an exception of unknown type", {}));
  }
}

/// Runs `action` where nothing may be thrown.
template <class Action>
void or_report(Action&& action) noexcept {
  try {
    action();
  } catch (...) {
    report_current_exception();
  }
}

template <class Error>
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(call_site where, const char* pattern, ...) {
  std::va_list arguments;
  va_start(arguments, pattern);
  const std::string message = vformat(pattern, arguments);
  va_end(arguments);
  throw Error(message, where);
}

[[gnu::cold]] inline void throw_bounds_error(call_site where, const char* format, size_t a, size_t b, size_t c) {
  using wide = unsigned long long;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"  // every caller passes a literal
  fail<bounds_error>(where, format, wide{a}, wide{b}, wide{c});
#pragma GCC diagnostic pop
}

inline void refuse_host_indexing() {
  fail<usage_error>({}, "device memory was indexed on the host; copy it to the host first");
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_hip_error(hipError_t status, const char* call,
                                                                   call_site where) {
  int devices = 0;
  const bool no_gpu = status != hipErrorDeinitialized && (hipGetDeviceCount(&devices) != hipSuccess || devices == 0);
  (void)hipGetLastError();  // or the user's next hipGetLastError would report it again
  const std::string message =
      format("%s%s failed: %s (%s)", no_gpu ? "no GPU is available: none is visible, or its driver is missing; " : "",
             call, hipGetErrorString(status), hipGetErrorName(status));
  if (status == hipErrorOutOfMemory) throw out_of_memory(message, where);
  throw hip_error(status, message, where);
}

inline void check_call(hipError_t status, const char* call, call_site where) {
  if (status != hipSuccess) throw_hip_error(status, call, where);
}

/// check_call for destructors.
[[gnu::noinline]] inline void report_call(hipError_t status, const char* call) noexcept {
  or_report([&] { check_call(status, call, {}); });
}

/// The answer of hipStreamQuery or hipEventQuery.
inline bool check_query(hipError_t status, const char* call, call_site where) {
  if (status == hipErrorNotReady) {
    forget_expected_status();
    return false;
  }
  check_call(status, call, where);
  return true;
}

}  // namespace detail

/// Turns the status of a raw HIP call into an exception, and clears the thread's last error if it does.
/// @throws out_of_memory for `hipErrorOutOfMemory`, and hip_error for any other failure.
inline void check(hipError_t status, call_site where = call_site::here()) {
  detail::check_call(status, "a HIP call", where);
}

/// Sets the handler and returns the one before. Null stands for the default, which prints to standard error.
inline error_handler set_error_handler(error_handler handler) noexcept {
  return detail::errors().handler.exchange(handler);
}

}  // namespace hipbuf
