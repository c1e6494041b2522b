// The two ends of an owner's memory, whatever its source: getting it and letting go of it.
#pragma once

#include <hipbuf/detail/memory/exports.hpp>
#include <hipbuf/detail/memory/observer.hpp>
#include <hipbuf/detail/memory/recorder.hpp>
#include <hipbuf/detail/memory/shortage_handler.hpp>
#include <hipbuf/detail/memory/usage_listener.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

// placing.hpp
HIPBUF_DETAIL_ENTRY placement allocate_once(memory_source& source, const request& asked, allocation* model);
HIPBUF_DETAIL_ENTRY placement allocate_again(memory_source& source, const request& asked, const shortage_error& lack);
HIPBUF_DETAIL_ENTRY void free_later(allocation& record, call_site where) noexcept;

/// An owner's memory. The observer has been started.
inline placement allocate_owned(memory_source& source, const request& asked) {
  try {
    if (observer_of(source.made_in) != nullptr || active_listener != nullptr || active_recorders != nullptr ||
        asked.alignment > base_alignment) {
      return allocate_once(source, asked, nullptr);
    }
    allocation* const record = source.allocate(asked.bytes, asked);
    return {record->base, record};
  } catch (const shortage_error& lack) {
    return allocate_again(source, asked, lack);
  }
}

/// Frees an owner's memory.
inline void free_allocation(allocation& record, call_site where = {}) noexcept {
  memory_source& source = *record.source;
  if (is_exported(record) && leave_to_exports(record)) return;
  record.end_life();
  if (inside_callback(source.made_in)) return free_later(record, where);
  if (observer* const w = observer_of(source.made_in)) w->freeing(record, where);
  if (usage_listener* const listener = active_listener.load(std::memory_order_acquire)) listener->freed(record);
  if (!source.made_in.exiting.load(std::memory_order_relaxed)) source.deallocate(record);
}

/// Ends one export, and frees the memory if nothing else keeps it.
inline void end_export(allocation& record) noexcept {
  if (drop_export(record)) free_allocation(record);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
