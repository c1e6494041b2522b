// Starts checked mode if HIPBUF_CHECK asks for it.
#pragma once

#include <strings.h>
#include <hipbuf/detail/base/loaded_code.hpp>
#include <hipbuf/detail/memory/usage_listener.hpp>

#include <cstdlib>
#include <hipbuf/detail/base/environment.hpp>
#include <hipbuf/detail/check/checker.hpp>
#include <hipbuf/detail/memory/extensions.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Says so if a variable is set that this build has no code for.
[[gnu::cold]] inline void notice_unread_variables() {
  const auto notice = [](const char* name, const char* remedy) {
    const char* const value = std::getenv(name);
    if (value == nullptr || *value == '\0' || std::strcmp(value, "0") == 0) return;
    report(error(format("%s is set, and has no effect: %s", name, remedy), {}), outcome::harmless);
  };
  notice("HIPBUF_CHECK_INDICES", "it is a macro, so compile the kernels with -DHIPBUF_CHECK_INDICES");
  if (listener_is_linked) return;
  for (const char* name : {"HIPBUF_REPORT", "HIPBUF_TRACE"}) {
    notice(name, "link hipbuf::compiled, or include <hipbuf/memory_report.hpp> in one file of the program");
  }
}

[[gnu::cold]] inline observer* start_checker_if_asked(call_site where) {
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
  static observer* const one = (notice_unread_variables(), start_checker_if_asked(where));
  return one;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
