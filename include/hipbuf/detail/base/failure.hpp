// Throwing errors, turning HIP's statuses into them, and reporting those that cannot be thrown.
#pragma once

#include <unistd.h>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <hipbuf/detail/base/loaded_code.hpp>
#include <hipbuf/detail/base/platform.hpp>
#include <hipbuf/exceptions.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct error_state {
  std::atomic<void (*)(const error&)> handler{nullptr};
  std::atomic<pid_t> lost_work_in{0};            ///< The process in which the default handler has printed a loss.
  std::atomic<void (*)()> after_loss{nullptr};   ///< See runtime/program_end.hpp.
  std::atomic<const char*> fault_note{nullptr};  ///< What may have made a kernel fault.
};

HIPBUF_DETAIL_SHARED inline error_state& errors() noexcept {
  static error_state state;
  return state;
}

/// What an error that cannot be thrown means for the program's results.
enum class outcome : bool {
  work_lost,  ///< They cannot be trusted, so the process must not end as a success.
  harmless,   ///< It is a notice, or the library has made good the failure.
};

[[gnu::cold]] inline void report(const error& e, outcome means = outcome::work_lost) noexcept {
  if (const auto handler = errors().handler.load()) return handler(e);
  (void)std::fprintf(stderr, "hipbuf: %s\n", e.what());
  if (means == outcome::harmless) return;
  stay_loaded();
  errors().lost_work_in = getpid();
  if (const auto follow_up = errors().after_loss.load()) follow_up();
}

/// Whether a status may stand for a kernel that was stopped.
inline bool is_kernel_fault(hipError_t status) noexcept {
  return status == hipErrorIllegalAddress || status == hipErrorLaunchFailure;
}

/// Hands the exception being caught to the handler. A kernel's fault is never harmless.
[[gnu::cold]] inline void report_current_exception(outcome means = outcome::work_lost) noexcept {
  try {
    throw;
  } catch (const hip_error& e) {
    if (e.code() == hipErrorDeinitialized) return;  // NVIDIA's answer while the process exits
    report(e, is_kernel_fault(e.code()) ? outcome::work_lost : means);
  } catch (const error& e) {
    report(e, means);
  } catch (const std::exception& e) {
    report(error(e.what(), {}), means);
  } catch (...) {
    report(error("an exception of unknown type", {}), means);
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

[[noreturn, gnu::cold]] inline void throw_bounds_error(call_site where, const char* format, std::size_t a,
                                                       std::size_t b, std::size_t c) {
  using wide = unsigned long long;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"  // every caller passes a literal
  fail<bounds_error>(where, format, wide{a}, wide{b}, wide{c});
#pragma GCC diagnostic pop
}

[[noreturn]] inline void refuse_host_indexing() {
  fail<usage_error>({}, "device memory was indexed on the host; copy it to the host first");
}

[[noreturn, gnu::cold]] inline void throw_hip_error(hipError_t status, const char* call, call_site where) {
  int devices = 0;
  const bool no_gpu = status != hipErrorDeinitialized && (hipGetDeviceCount(&devices) != hipSuccess || devices == 0);
  (void)hipGetLastError();  // or the user's next hipGetLastError would report it again
  const bool no_code = status == hipErrorInvalidDeviceFunction || status == hipErrorNoBinaryForGpu;
  const char* hint = is_kernel_fault(status) || status == hipErrorUnknown ? errors().fault_note.load() : nullptr;
  if (no_code && !on_nvidia) {
    hint =
        "; the kernel may be built for another GPU (set GPU_TARGETS), or be launched by the constructor or "
        "destructor of a global in its own file";
  }
  const std::string message =
      format("%s%s failed: %s (%s)%s", no_gpu ? "no GPU is available: none is visible, or its driver is missing; " : "",
             call, hipGetErrorString(status), hipGetErrorName(status), hint != nullptr ? hint : "");
  if (status == hipErrorOutOfMemory) throw out_of_memory(message, where);
  throw hip_error(status, message, where);
}

inline void check_call(hipError_t status, const char* call, call_site where) {
  if (status != hipSuccess) throw_hip_error(status, call, where);
}

/// check_call for destructors.
inline void report_call(hipError_t status, const char* call) noexcept {
  or_report([&] { check_call(status, call, {}); });
}

/// The answer of hipStreamQuery or hipEventQuery.
inline bool check_query(hipError_t status, const char* call, call_site where) {
  if (status == hipErrorNotReady) {
    forget_expected_status(status);
    return false;
  }
  check_call(status, call, where);
  return true;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
