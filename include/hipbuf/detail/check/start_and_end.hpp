// Starts checked mode if HIPBUF_CHECK asks for it, and has it report when the program ends.
#pragma once

#include <strings.h>

#include <cstdio>
#include <cstdlib>
#include <hipbuf/detail/base/environment.hpp>
#include <hipbuf/detail/check/checker.hpp>
#include <hipbuf/detail/memory/extensions.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

[[gnu::cold, gnu::noinline]] inline observer* start_checker_if_asked(call_site where) {
  const char* const setting = std::getenv("HIPBUF_CHECK");
  const bool warns = setting != nullptr && strcasecmp(setting, "warn") == 0;
  if (!warns && number_from_environment("HIPBUF_CHECK", where, false, "a whole number or warn").value_or(0) == 0)
    return nullptr;
  if (observer* const w = active_observer())
    return w;     // a library that shares the state, but not this function, was first
  stay_loaded();  // for the report at the end of the program
  if (warns) checking::warning_log = new checking::warnings;
  observer* const w = start_service<checking::checker>();
  process().observing = w;
  return w;
}

HIPBUF_DETAIL_SHARED inline observer* start_observer(call_site where) {
  static observer* const one = start_checker_if_asked(where);
  return one;
}

/// Reports leaks, and has a program fail if it has printed a hazard that could not be thrown.
[[gnu::cold]] inline void end_checked_program(int status, void* /*unused*/) {
  active_observer()->program_ended();
  if (status != EXIT_SUCCESS || !errors().hazard_printed || checking::warning_log != nullptr) return;
  (void)std::fflush(nullptr);  // all that exit has left to do
  std::_Exit(EXIT_FAILURE);
}

/// The loader calls this at exit, among the destructors of all libraries. A handler that is registered then runs after
/// the last of them. With checked mode on a library stays loaded, so `dlclose` never gets past the first line.
[[gnu::destructor]] static void schedule_end_of_checked_program() {
  process_state* const state = process_instance.load();
  if (state == nullptr || state->observing == nullptr || state->forked || state->end_scheduled.exchange(true)) return;
  (void)on_exit(end_checked_program, nullptr);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
