// Finds and tracks the memory that a kernel's arguments name.
#pragma once

#include <hipbuf/detail/memory/tracking.hpp>
#include <hipbuf/detail/runtime/peer_table.hpp>
#include <hipbuf/detail/runtime/unfinished_work.hpp>
#include <span>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Locates and tracks a kernel's memory. `arguments` has an entry for each of the kernel's, with null data for
/// those that name none; they are reordered. The stream's device is current.
[[gnu::noinline]] inline void track_launch(std::span<access> arguments, const stream_info& s, call_site where) {
  require_queueable(s, "launch", where);
  note_work(s);
  // An address takes a call of the runtime to look up, and with one device it cannot be another device's.
  const bool several_devices = process().device_count.load(std::memory_order_relaxed) != 1;
  std::size_t kept = 0;
  const bool may_record = find_recorder.load(std::memory_order_relaxed) != nullptr;
  bool untracked = active_observer() == nullptr && !may_record;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    access& a = arguments[i];
    if (a.memory.data == nullptr) continue;
    if (!locate_by_tag(a, "launch", where) && several_devices && require_devices(where) > 1)
      locate_by_address(a, s.device, where);
    if (a.kind == memory_kind::device && a.device != s.device && !peers().reaches(s.device, a.device, where)) {
      fail<usage_error>(where,
                        "argument %zu of the kernel is memory of device %d, and the stream is on device %d; copy it "
                        "over, or call enable_peer_access",
                        i + 1, a.device, s.device);
    }
    untracked = untracked && a.record != nullptr && needs_no_tracking(*a.record, s);
    if (kept++ != i) arguments[kept - 1] = a;
  }
  if ((kept != 0 && !untracked) || may_record) track_accesses({"launch", arguments.first(kept), s, where});
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
