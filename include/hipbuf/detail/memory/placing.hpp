// The general way to an owner's memory: with guard zones and padding, inside a graph, or after a shortage.
#pragma once

#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/runtime/host_task.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The guard zone on each side of a buffer from that source.
inline std::size_t guard_bytes_of(const memory_source& source) {
  return observer_of(source.made_in) != nullptr && !source.traits.preexisting ? observer::guard_bytes : 0;
}

/// The bytes of a request with its guard zones, and with room to align it.
inline std::size_t padded_bytes(const memory_source& source, const request& asked) {
  if (asked.bytes == 0) return 0;
  const bool pads = asked.existing == nullptr && asked.alignment > base_alignment;
  return asked.bytes + (pads ? asked.alignment - base_alignment : 0) + 2 * guard_bytes_of(source);
}

/// The listener that is to hear of an allocation that is about to be made, or null.
inline usage_listener* prepare_listener(call_site where) {
  usage_listener* const listener = active_listener.load(std::memory_order_acquire);
  return listener != nullptr ? listener->prepare(where) : nullptr;
}

/// Places the elements in a record of `padded_bytes`, and tells who wants to know. If that fails it is freed.
inline placement place(allocation& record, const request& asked, usage_listener* listener) {
  if (asked.bytes == 0) return {record.base, &record};
  const std::size_t guard = guard_bytes_of(*record.source);
  const std::size_t past = (reinterpret_cast<std::uintptr_t>(record.base) + guard) % asked.alignment;
  const placement result{record.base + guard + (past == 0 ? 0 : asked.alignment - past), &record};
  try {
    if (observer* const w = observer_of(record.source->made_in)) w->allocated(result, asked);
    if (listener != nullptr) listener->allocated(record, asked);
  } catch (...) {
    free_allocation(record);
    throw;
  }
  return result;
}

/// Memory from a source, or as `model` has if that is given. It is empty if there can be no more like the model.
/// The program's handler is not asked.
inline placement allocate_once(memory_source& source, const request& asked, allocation* model) {
  const bool may_record = asked.stream != nullptr && asked.bytes != 0;
  if (recorder* const graph = may_record ? recorder_of(*asked.stream, asked.where) : nullptr) {
    return graph->allocate(source, asked, model);
  }
  usage_listener* const listener = asked.bytes != 0 ? prepare_listener(asked.where) : nullptr;
  const std::size_t bytes = padded_bytes(source, asked);
  allocation* const record =
      model != nullptr ? source.allocate_like(*model, bytes, asked) : source.allocate(bytes, asked);
  return record != nullptr ? place(*record, asked, listener) : placement{};
}

/// Is called while `lack` is being caught.
[[gnu::cold]] inline placement allocate_again(memory_source& source, const request& asked, const shortage_error& lack) {
  const handle keep = dispatch<&memory_source::share>(source);
  request again = asked;
  const stream_info s = asked.stream != nullptr ? *asked.stream : stream_info{};
  if (!handler_gives_another_try(lack)) throw;
  return with_shortage_handler(asked.stream != nullptr ? &s : nullptr, asked.where, [&](const stream_info* on, bool) {
    if (on != nullptr) require_open(*on, again.where);
    again.stream = on;
    return allocate_once(source, again, nullptr);
  });
}

[[gnu::cold]] inline void free_later(allocation& record, call_site where) noexcept {
  or_report([&] { defer([&record, where] { free_allocation(record, where); }); });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
