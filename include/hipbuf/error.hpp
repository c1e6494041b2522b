/// @file
/// The exceptions, `check`, and the handler for errors that cannot be thrown.
#pragma once

#include <hipbuf/detail/base/failure.hpp>
#include <hipbuf/detail/runtime/program_end.hpp>
#include <hipbuf/device_span.hpp>
#include <hipbuf/device_view.hpp>
#include <hipbuf/exceptions.hpp>
#include <hipbuf/grid_stride.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Receives errors that cannot be thrown: those in destructors and at exit.
/// It may be called from any thread, and must neither throw nor call HIP.
using error_handler = void (*)(const error&);

/// Turns the status of a raw HIP call into an exception, and clears the thread's last error if it does.
/// @throws out_of_memory for `hipErrorOutOfMemory`, and hip_error for any other failure.
inline void check(hipError_t status, call_site where = call_site::here()) {
  detail::check_call(status, "a HIP call", where);
}

/// Sets the handler and returns the one before. Null stands for the default, which prints to standard error and
/// turns an exit status of 0 into 1.
inline error_handler set_error_handler(error_handler handler) noexcept {
  return detail::errors().handler.exchange(handler);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
