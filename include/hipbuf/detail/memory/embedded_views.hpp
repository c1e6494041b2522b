// Follows spans and views that travel inside other objects: a kernel's struct, or the captures of a lambda.
#pragma once

#include <cstring>
#include <hipbuf/detail/memory/record_store.hpp>
#include <hipbuf/detail/memory/recorder.hpp>
#include <hipbuf/detail/memory/users.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The work may never touch this memory, so nothing is refused that a view passed on its own would be. The device of
/// `s` is current.
inline void note_possible_user(allocation& record, const stream_info& s, call_site where) {
  if (recorder* const graph = recorder_of(s, where)) return graph->record_use(record, s);
  if (!record.is_stream_ordered()) return note_user(record, s, where);
  const stream_info own = record.source->stream_of(record);
  if (s == own || (has_user(record, s) && s.native != hipStreamPerThread) || is_capturing(s, where)) return;
  if (!is_captured(own, where)) return note_user(record, s, where);
  if (record.kind == memory_kind::device) {  // no event can be recorded on `own`, so the host waits in place of `s`
    const device_scope scope(record.device, where);
    wait_for_device(where);
    note_wait(s, own);
  }
  list_user(record, s);
}

/// Notes `s`, whose device is current, as a user of each live allocation that has a tag among these bytes; for
/// `host_work`, of those that the host can reach. Records are never freed, so any that a tag names can be asked.
inline void note_embedded_views(const void* object, std::size_t size, const stream_info& s, bool host_work,
                                call_site where) {
  const auto* const bytes = static_cast<const unsigned char*>(object);
  for (std::size_t at = offsetof(view_tag, marker); at + sizeof tag_marker <= size; ++at) {
    // A packed struct may hold a tag at any offset.
    const void* const found = std::memchr(bytes + at, tag_marker & 0xFFU, size - at - (sizeof tag_marker - 1));
    if (found == nullptr) return;
    at = static_cast<std::size_t>(static_cast<const unsigned char*>(found) - bytes);
    view_tag tag;
    std::memcpy(&tag, bytes + at - offsetof(view_tag, marker), sizeof tag);
    if (tag.marker != tag_marker || !is_record(tag.record)) continue;
    allocation& record = *tag.record;
    if (record.generation.load(std::memory_order_relaxed) != tag.generation || record.bytes == 0) continue;
    if (!host_work || record.kind != memory_kind::device) note_possible_user(record, s, where);
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
