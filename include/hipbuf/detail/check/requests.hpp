// What a program can ask checked mode, and tell it.
#pragma once

#include <hipbuf/detail/check/start_and_end.hpp>
#include <hipbuf/detail/memory/recorder.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline checking::checker* the_checker(call_site where) {
  return static_cast<checking::checker*>(start_observer(where));
}

inline void declare_access(const section& memory, bool writes, const stream_info& s, call_site where) {
  observer* const w = start_observer(where);
  if (w == nullptr) return;
  require_open(s, where);
  const char* const name = writes ? "raw write" : "raw read";
  access a{memory, writes};
  locate_owner(a, name, where);
  const operation op{.name = name, .accesses = {&a, 1}, .stream = s, .where = where, .declared = true};
  recorder* const graph = recorder_of(s, where);
  graph != nullptr ? graph->record(op) : w->operate(op);
}

inline void check_guard_zones(call_site where) {
  if (auto* const checker = the_checker(where)) checker->check_guards(where);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
