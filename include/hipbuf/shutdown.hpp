/// @file
/// Giving back all that the library keeps.
#pragma once

#include <hipbuf/detail/runtime/api.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Joins the library's threads and gives back all that it keeps for reuse. The library starts again on next use.
/// Call it before `hipDeviceReset`, while no other thread is using the library.
/// @throws hip_error if the runtime fails.
inline void shutdown() {
  detail::destroy_finished_tasks();
  for (detail::service* s = detail::process().services; s != nullptr; s = s->next) s->shut_down();
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
