// The thread's last error, and the names of statuses. None of these calls is counted or made to fail.
#pragma once

#include <utility>

#include "call.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail::hip {

inline hipError_t hipPeekAtLastError() { return this_thread.last_error; }

inline hipError_t hipGetLastError() { return std::exchange(this_thread.last_error, hipSuccess); }

inline const char* hipGetErrorName(hipError_t status) {
#define HIPBUF_SIM_NAME(name, value, text) \
  case name:                               \
    return #name;
  switch (status) { HIPBUF_SIM_STATUSES(HIPBUF_SIM_NAME) }
#undef HIPBUF_SIM_NAME
  return "hipErrorUnknown";
}

/// For the status of the thread's latest failure, this says which of the simulator's rules was broken.
inline const char* hipGetErrorString(hipError_t status) {
  const refusal& last = this_thread.last_refusal;
  if (status == last.status && last.reason != nullptr) return last.reason;
#define HIPBUF_SIM_TEXT(name, value, text) \
  case name:                               \
    return text;
  switch (status) { HIPBUF_SIM_STATUSES(HIPBUF_SIM_TEXT) }
#undef HIPBUF_SIM_TEXT
  return "unknown error";
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail::hip
