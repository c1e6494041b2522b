// Finds and tracks the memory that a kernel's arguments name.
#pragma once

#include <hipbuf/detail/memory/tracking.hpp>
#include <hipbuf/detail/runtime/peer_table.hpp>
#include <hipbuf/detail/runtime/unfinished_work.hpp>
#include <span>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Locates and tracks a kernel's memory. `arguments` has an entry for each of the kernel's, with null data for
/// those that name none; they are reordered. `visits` has as many. The stream's device is current.
inline void track_launch(std::span<access> arguments, visit* visits, const stream_info& s, call_site where) {
  require_queueable(s, "launch", where);
  note_work(s);
  // A search may take a lock whose holder is freeing memory, so all come before the first visit.
  const auto is_bare = [](const access& a) { return a.bare_pointer; };
  if (std::count_if(arguments.begin(), arguments.end(), is_bare) > 1) owners_of(memory_kind::device).recall(arguments);
  for (access& a : arguments) {
    if (a.memory.data == nullptr) continue;
    if (a.bare_pointer) {
      if (is_current({a.record, a.generation})) continue;
      const view_tag found = owner_at(a.memory.data);
      a.record = found.record;
      a.generation = found.generation;
    } else {
      locate_owner(a, "launch", where);
    }
  }
  std::size_t kept = 0;
  const bool may_record = active_recorders.load(std::memory_order_relaxed) != nullptr;
  bool needs_tracking = may_record;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    access& a = arguments[i];
    if (a.memory.data == nullptr) continue;
    if (a.bare_pointer) {
      a.record = visits[i].enter({a.record, a.generation});
      if (a.record != nullptr) describe(a, {a.record, a.generation});
    }
    // With one device, memory cannot be another's.
    if (a.record == nullptr && require_devices(where) > 1)
      a.kind = identify_address(a.memory.data, a.device, s.device, where);
    if (a.kind == memory_kind::device && a.device != s.device && !peers().reaches(s.device, a.device, where)) {
      fail<usage_error>(where,
                        "argument %zu of the kernel is memory of device %d, and the stream is on device %d; copy it "
                        "over, or call enable_peer_access",
                        i + 1, a.device, s.device);
    }
    if (a.kind == memory_kind::pinned && !a.mapped && !a.bare_pointer) {
      fail<usage_error>(where,
                        "argument %zu of the kernel is pinned memory that this device reaches at another address; use "
                        "a pinned_buffer",
                        i + 1);
    }
    needs_tracking = needs_tracking || (a.record != nullptr && !needs_no_tracking(*a.record, s));
    if (kept++ != i) arguments[kept - 1] = a;
  }
  if (needs_tracking || (kept != 0 && active_observer() != nullptr)) {
    track_accesses({"launch", arguments.first(kept), s, where});
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
