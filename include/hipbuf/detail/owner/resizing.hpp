// Keeps a buffer valid on its streams across resize_async, whose caller cannot know whether it moves.
#pragma once

#include <hipbuf/detail/memory/embedded_memory.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Makes a stream-ordered allocation valid on `s` too.
inline void share_with_stream(allocation& record, const stream_info& s, call_site where) {
  if (record.bytes == 0 || s == record.source->stream_of(record)) return;
  const device_scope scope(s.device, where);
  note_possible_user(record, s, where);
}

/// Gives `fresh`, which was filled on `s`, the streams of the allocation that it replaces.
inline void inherit_streams(allocation& fresh, allocation& old, const stream_info& s, call_site where) {
  if (recorder_of(s, where) != nullptr) return;
  std::vector<stream_info> streams = users_of(old);
  if (old.is_stream_ordered()) streams.push_back(old.source->stream_of(old));
  for (const stream_info& each : streams) {
    handle keep;
    if (is_export_consumer(each) || !keep_alive(each, keep)) continue;
    if (fresh.is_stream_ordered()) {
      share_with_stream(fresh, each, where);
    } else {
      note_user(fresh, each, where);
    }
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
