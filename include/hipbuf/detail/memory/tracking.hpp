// Makes an operation safe to queue, once its memory is known.
#pragma once

#include <hipbuf/detail/memory/locate.hpp>
#include <hipbuf/detail/memory/recorder.hpp>
#include <hipbuf/detail/memory/users.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Lets the sources of an operation's memory refuse it if its stream, whose device is current, is being captured.
inline void require_capturable(const operation& op) {
  bool asked = false;
  for (const access& a : op.accesses) {
    if (a.record == nullptr || !a.record->is_stream_ordered()) continue;
    if (!std::exchange(asked, true) && !is_capturing(op.stream, op.where)) return;
    a.record->source->require_capturable(op.name, op.where);
  }
}

/// Notes a user of the memory whose work the library does not see.
inline void declare_user(const section& memory, const stream_info& s, call_site where) {
  access a{memory};
  if (!locate_owner(a, "used_on", where)) return;
  if (a.record->bytes == 0) return list_user(*a.record, s);  // for when it grows
  const device_scope scope(s.device, where);
  if (recorder* const graph = recorder_of(s, where)) return graph->record_use(*a.record, s, where);
  require_capturable({"used_on", {&a, 1}, s, where});
  require_queueable(s, "used_on", where);
  note_user(*a.record, s, where);
}

/// Makes an operation with located accesses safe to queue: orders it after what it must follow, notes its stream
/// for whoever frees the memory, and shows it to the observer. The device of its stream, if any, is current.
inline void track_accesses(const operation& op) {
  if (recorder* const graph = op.streamless ? nullptr : recorder_of(op.stream, op.where)) return graph->record(op);
  if (!op.streamless) require_capturable(op);
  for (const access& a : op.accesses) {
    if (op.streamless && a.record != nullptr) require_no_captured_work(*a.record, a.writes, op.name, op.where);
  }
  for (const access& a : op.accesses) {
    if (!op.streamless) {
      if (a.record != nullptr) note_user(*a.record, op.stream, op.where);
      continue;
    }
    for (allocation* record = a.record; record != nullptr;) {
      const std::byte* const rest = record->end();
      wait_for_users(*record, op.stream.device, op.where);
      record = a.partly_pinned && rest < a.memory.end() ? pinned_memory().find(rest, a.memory.end()) : nullptr;
    }
    if (a.on_device() && a.device != op.stream.device) synchronize_stream(null_stream(a.device), op.where);
  }
  if (observer* const w = active_observer()) w->operate(op);
  for (const access& a : op.accesses) {
    if (a.writes && a.record != nullptr && a.record->source->traits.in_graph) a.record->source->written_outside();
  }
}

/// Throws what work has left behind on any stream that an operation has waited for.
inline void raise_faults_after(const operation& op) {
  if (!faults_are_possible()) return;
  raise_faults(op.stream, op.where);
  for (const access& a : op.accesses) {
    if (!op.streamless || a.record == nullptr) continue;
    for (const stream_info& user : users_of(*a.record)) raise_faults(user, op.where);
    if (a.record->is_stream_ordered()) raise_faults(a.record->source->stream_of(*a.record), op.where);
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
