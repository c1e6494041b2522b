// What a program can ask checked mode, and tell it.
#pragma once

#include <hipbuf/detail/check/start_and_end.hpp>
#include <hipbuf/detail/memory/recorder.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline checking::checker* the_checker(call_site where) {
  return static_cast<checking::checker*>(start_observer(where));
}

[[gnu::noinline]] inline void declare_access(const section& memory, bool writes, const stream_info& s,
                                             call_site where) {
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

inline std::string allocation_sites(call_site where) {
  auto* const checker = the_checker(where);
  if (checker == nullptr) return "allocations are tracked only with HIPBUF_CHECK=1\n";
  std::string table = format("%12s %12s %6s %8s  %s\n", "live bytes", "peak bytes", "live", "made", "site");
  checker->each_site([&](const checking::site& s) {
    table += format("%12zu %12zu %6zu %8zu  %s:%u (%s%s)\n", s.live_bytes, s.peak_bytes, s.live, s.made, s.file.c_str(),
                    s.line, s.kind, s.label.c_str());
  });
  return table;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
