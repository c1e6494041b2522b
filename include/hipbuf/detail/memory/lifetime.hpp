// The two ends of an owner's memory, whatever its source: getting it and letting go of it.
#pragma once

#include <hipbuf/detail/memory/observer.hpp>
#include <hipbuf/detail/memory/recorder.hpp>
#include <hipbuf/detail/memory/usage_listener.hpp>
#include <hipbuf/detail/runtime/host_task.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline bool is_exported(const allocation& record) noexcept {
  return record.source->has_exports.load(std::memory_order_relaxed) &&
         record.exports.load(std::memory_order_acquire) != 0;
}

/// Whether anyone keeps account of the allocation as it was made.
inline bool is_watched(const allocation& record) noexcept {
  return record.observed != nullptr || active_listener != nullptr;
}

/// Whether exported tensors keep the memory of an owner that lets go of it. The last of them then frees it.
[[gnu::cold, gnu::noinline]] inline bool leave_to_exports(allocation& record) noexcept {
  record.invalidate_views();
  if (record.exports.fetch_or(1) != 0) return true;
  record.exports = 0;
  return false;
}

inline void begin_export(allocation& record) noexcept {
  record.source->has_exports = true;
  record.exports += 2;
}

inline void free_later(allocation& record, call_site where) noexcept;

/// Frees an owner's memory.
inline void free_allocation(allocation& record, call_site where = {}) noexcept {
  memory_source& source = *record.source;
  if (is_exported(record) && leave_to_exports(record)) return;
  if (inside_callback(source.made_in)) return free_later(record, where);
  if (observer* const w = observer_of(source.made_in)) w->freeing(record, where);
  if (usage_listener* const listener = active_listener.load(std::memory_order_acquire)) listener->freed(record);
  record.invalidate_views();
  if (!source.made_in.exiting.load(std::memory_order_relaxed)) source.deallocate(record);
}

[[gnu::cold]] inline void free_later(allocation& record, call_site where) noexcept {
  record.invalidate_views();
  or_report([&] { defer([&record, where] { free_allocation(record, where); }); });
}

/// Ends one export, or a graph's hold, and frees the memory if nothing else keeps it.
inline void end_export(allocation& record) noexcept {
  if (record.exports.fetch_sub(2) != 3) return;
  record.exports = 0;
  free_allocation(record);
}

/// Places the elements past a guard zone of `guard` bytes, at their alignment, and tells who wants to know.
[[gnu::cold, gnu::noinline]] inline placement place_with_room(allocation* record, const request& asked,
                                                              std::size_t guard, observer* w,
                                                              usage_listener* listener) {
  const std::size_t past = (reinterpret_cast<std::uintptr_t>(record->base) + guard) % asked.alignment;
  const placement result{record->base + guard + (past == 0 ? 0 : asked.alignment - past), record};
  try {
    if (w != nullptr) w->allocated(result, asked);
    if (listener != nullptr) listener->allocated(*record, asked);
  } catch (...) {
    free_allocation(*record);
    throw;
  }
  return result;
}

/// Memory from a source: as `model` has, if that is given. `w` is the observer, or null. The result is empty only if
/// there can be no more like the model, or the request is for idle memory and there is none.
inline placement acquire_directly(memory_source& source, const request& asked, observer* w, allocation* model) {
  if (asked.bytes == 0) w = nullptr;
  usage_listener* listener = active_listener.load(std::memory_order_acquire);
  if (listener != nullptr) listener = asked.bytes == 0 ? nullptr : listener->prepare(asked.where);
  const std::size_t padding = asked.bytes != 0 && asked.existing == nullptr && asked.alignment > base_alignment
                                  ? asked.alignment - base_alignment
                                  : 0;
  const std::size_t guard = w != nullptr && !source.traits.preexisting ? observer::guard_bytes : 0;
  const std::size_t bytes = asked.bytes + padding + 2 * guard;
  allocation* const record =
      model != nullptr ? source.allocate_like(*model, bytes, asked) : source.allocate(bytes, asked);
  if (record == nullptr) return {};
  if (padding == 0 && w == nullptr && listener == nullptr) return {record->base, record};
  return place_with_room(record, asked, guard, w, listener);
}

/// The same, by way of the graph that the request's stream is being captured into, if there is one.
inline placement acquire(memory_source& source, const request& asked, observer* w, allocation* model = nullptr) {
  recorder* const graph = asked.stream != nullptr ? recorder_of(*asked.stream, asked.where) : nullptr;
  if (graph != nullptr) return graph->acquire(source, asked, model);
  const bool usual = w == nullptr && model == nullptr && asked.alignment <= base_alignment &&
                     active_listener.load(std::memory_order_acquire) == nullptr;
  if (!usual) return acquire_directly(source, asked, w, model);
  allocation* const record = source.allocate(asked.bytes, asked);
  return {record != nullptr ? record->base : nullptr, record};
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
