// Keeps a plug-in loaded for as long as the library's state refers to its code.
#pragma once

#include <hipbuf/detail/base/loaded_code.hpp>
#include <hipbuf/detail/runtime/process.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The state holds the virtual tables, callbacks and file names of every library that shares it.
HIPBUF_DETAIL_PER_LIBRARY inline const bool sharing_checked = stay_loaded_if_shared(&process_instance);

/// For a plug-in with a state of its own, before it leaves something with a stream that another library made.
HIPBUF_DETAIL_PER_LIBRARY inline void stay_loaded_for(const stream_info& s) noexcept {
  if (s.state != nullptr && s.state->made_in != &process()) stay_loaded();
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
