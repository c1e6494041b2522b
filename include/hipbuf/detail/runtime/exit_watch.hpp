// Stops the use of HIP at exit and in a forked child.
#pragma once

#include <pthread.h>
#include <cstdlib>
#include <hipbuf/detail/runtime/process.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Call after HIP has started, so that our exit handler runs before the one that tears HIP down.
HIPBUF_DETAIL_SHARED inline void watch_for_exit() {
  [[maybe_unused]] static const bool watching = [] {
    (void)pthread_atfork(nullptr, nullptr, [] { process().exiting = process().forked = true; });
    return std::atexit([] {
             process_state& state = process();
             if (state.exiting) return;
             for (service* s = state.services; s != nullptr; s = s->next)
               or_report([&] { dispatch<&service::at_exit>(*s); });
             state.exiting = true;
           }) == 0;
  }();
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
