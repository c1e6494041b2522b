// Follows pointers, spans and views that travel inside other objects: a kernel's struct, or the captures of a lambda.
#pragma once

#include <cstring>
#include <hipbuf/detail/memory/record_store.hpp>
#include <hipbuf/detail/memory/stale_work.hpp>
#include <hipbuf/detail/memory/tracking.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Notes work on `s`, whose device is current, that may never touch the memory. So it is not refused for the capture of
/// another stream.
inline void note_possible_user(allocation& record, const stream_info& s, call_site where) {
  if (recorder* const graph = recorder_of(s, where)) return graph->record_use(record, s, where);
  if (!record.is_stream_ordered()) return note_user(record, s, where);
  const stream_info own = record.source->stream_of(record);
  if (s == own || (has_user(record, s) && s.native != hipStreamPerThread) || is_capturing(s, where)) return;
  if (!is_captured(own, where) || record.source->traits.in_graph) return note_user(record, s, where);
  if (record.kind == memory_kind::device) {  // no event can be recorded on `own`, so the host waits in place of `s`
    const device_scope scope(record.device, where);
    wait_for_device(where);
  }
  if (observer* const w = active_observer()) w->made_valid(record, s);
  list_user(record, s);
}

inline void track_embedded(view_tag tag, const stream_info& s, work_kind work, call_site where) {
  const visit held(tag);
  allocation* const record = held.record();
  if (record == nullptr || record->bytes == 0) return;
  if (work == work_kind::callback && record->kind == memory_kind::device) return;
  if (record->is_stream_ordered() && is_capturing(s, where) && recorder_of(s, where) == nullptr) {
    record->source->require_capturable("launch", where);
  }
  if (observer* const w = active_observer();
      w != nullptr && work == work_kind::kernel && record->kind == memory_kind::pinned)
    w->may_write(*record, where);
  note_possible_user(*record, s, where);
}

/// Tracks whatever memory is named among the bytes of the work's own copy of an object, and disarms stale views there.
/// The device of `s` is current. Records are never freed, so any that a tag names can be asked.
inline void track_embedded_memory(void* object, std::size_t size, const stream_info& s, work_kind work,
                                  call_site where) {
  auto* const bytes = static_cast<std::byte*>(object);
  const auto word_at = [&](std::size_t offset) {
    std::uintptr_t word = 0;
    std::memcpy(&word, bytes + offset, sizeof word);
    return word;
  };
  constexpr std::size_t view_start = sizeof(view_tag) + sizeof(void*);
  // A packed struct may hold either at any offset.
  for (std::size_t at = 0; at + sizeof(void*) <= size; ++at) {
    const std::uintptr_t word = word_at(at);
    if (static_cast<unsigned>(word) == tag_marker && at + view_start <= size) {
      view_tag tag;
      std::memcpy(&tag, bytes + at, sizeof tag);
      if (!is_record(tag.record)) continue;
      if (is_current(tag)) {
        track_embedded(tag, s, work, where);
      } else if (may_be_listed(word_at(at + sizeof tag))) {
        disarm_stale_view(bytes + at, work == work_kind::callback, where);
      }
      at += view_start - 1;
    } else if (may_be_listed(word)) {
      const view_tag owner = owner_at(reinterpret_cast<const std::byte*>(word));
      track_embedded(owner, s, work, where);
      if (owner.record != nullptr) at += sizeof word - 1;
    }
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
