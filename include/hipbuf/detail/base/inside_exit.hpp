// Whether exit is running.
#pragma once

#include <unwind.h>
#include <hipbuf/detail/base/release.hpp>

#include <cstring>
#include <hipbuf/detail/base/loaded_code.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Whether `exit` is among the calling thread's callers. A flag set by an exit handler could not tell, since handlers
/// that are registered later run before it. This is slow.
[[gnu::cold, gnu::noinline]] inline bool inside_exit() noexcept {
  if (&find_library == nullptr) return false;
  const auto visit = [](_Unwind_Context* frame, void* result) {
    // The call is the last instruction of exit, so it would return to just outside.
    const char* const call = reinterpret_cast<const char*>(_Unwind_GetIP(frame) - 1);
    Dl_info caller{};
    bool& found = *static_cast<bool*>(result);
    found =
        find_library(call, &caller) != 0 && caller.dli_sname != nullptr && std::strcmp(caller.dli_sname, "exit") == 0;
    return found ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  bool found = false;
  (void)_Unwind_Backtrace(visit, &found);
  return found;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
