// Keeps an error until the other ranks have heard of it, and carries it to them.
#pragma once

#include <mpi.h>

#include <exception>
#include <hipbuf/detail/base/failure.hpp>
#include <new>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

/// It matters only where the communicator's handler lets MPI return.
inline void check_mpi(int status, const char* call, call_site where) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  (void)MPI_Error_string(status, text, &length);
  fail<error>(where, "%s failed: %s", call, text);
}

/// An exception as bytes to send.
struct failure {
  enum : std::uint8_t { none, other, hip, memory, bounds, usage, hazard } kind = none;
  hipError_t code = hipSuccess;
  char text[400] = {};

  void set_text(const char* whole) noexcept { (void)std::snprintf(text, sizeof text, "%s", whole); }

  /// Throws one of the same type.
  [[noreturn]] void raise(int rank, call_site where) const {
    const std::string message = format("rank %d failed: %s", rank, text);
    if (kind == hip) throw hip_error(code, message, where);
    if (kind == memory) throw out_of_memory(message, where);
    if (kind == bounds) throw bounds_error(message, where);
    if (kind == usage) throw usage_error(message, where);
    if (kind == hazard) throw hazard_error(message, where);
    throw error(message, where);
  }
};

/// The first error of a step.
class trouble {
 public:
  explicit operator bool() const noexcept { return first_ != nullptr; }

  /// Runs `action` even after an error. False if it throws.
  template <class Action>
  bool absorb(Action action) noexcept {
    try {
      action();
      return true;
    } catch (...) {
      if (!first_) first_ = std::current_exception();
      return false;
    }
  }

  /// Runs it unless there has been one.
  template <class Action>
  void attempt(Action action) noexcept {
    if (!first_) absorb(action);
  }

  void raise_any() {
    if (first_) std::rethrow_exception(std::exchange(first_, nullptr));
  }

  [[nodiscard]] failure described() const noexcept {
    failure f;
    try {
      if (first_) std::rethrow_exception(first_);
    } catch (const std::exception& e) {
      f.set_text(e.what());
      if (const auto* const hip = dynamic_cast<const hip_error*>(&e)) f.code = hip->code();
      f.kind = is<out_of_memory>(e) || is<std::bad_alloc>(e) ? failure::memory
               : is<hip_error>(e)                            ? failure::hip
               : is<bounds_error>(e)                         ? failure::bounds
               : is<usage_error>(e)                          ? failure::usage
               : is<hazard_error>(e)                         ? failure::hazard
                                                             : failure::other;
    } catch (...) {
      f.set_text("an exception of unknown type");
      f.kind = failure::other;
    }
    return f;
  }

 private:
  template <class Error>
  static bool is(const std::exception& e) noexcept {
    return dynamic_cast<const Error*>(&e) != nullptr;
  }

  std::exception_ptr first_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
