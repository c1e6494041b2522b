// The very end of a program, after its last global: lost work turns an exit status of 0 into 1.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <hipbuf/detail/base/inside_exit.hpp>
#include <hipbuf/detail/runtime/process.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

[[gnu::cold]] inline void end_program(int status, void* /*unused*/) {
  if (stream_observer* const w = active_stream_observer()) dispatch<&stream_observer::program_ended>(*w);
  if (status != EXIT_SUCCESS || errors().lost_work_in != getpid()) return;
  (void)std::fflush(nullptr);  // all that exit has left to do
  std::_Exit(EXIT_FAILURE);
}

/// A handler that is registered among the destructors of the libraries runs after the last of them.
[[gnu::cold]] inline void schedule_end_of_program() {
  if (!process().forked && !process().end_scheduled.exchange(true)) (void)on_exit(end_program, nullptr);
}

/// The loader calls this at exit, and at `dlclose`. A library that has an observer or has lost work stays loaded, so
/// only exit finds either.
[[gnu::destructor]] static void prepare_end_of_program() {
  const process_state* const state = process_instance.load();
  if (errors().lost_work_in != 0 || (state != nullptr && state->observing != nullptr)) return schedule_end_of_program();
  errors().after_loss = [] {  // in a destructor that is still to come
    if (inside_exit()) schedule_end_of_program();
  };
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
