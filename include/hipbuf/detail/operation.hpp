// The one way in for every copy, fill and launch: find out what memory it touches, then announce it.
#pragma once

#include <hipbuf/detail/registry.hpp>
#include <hipbuf/detail/streams.hpp>

namespace hipbuf::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_stale_view(view_tag tag, const char* name, call_site where) {
  observer* const w = watcher();
  fail<hazard_error>(where, "stale view: %s uses a view whose owner has been freed or resized%s", name,
                     w != nullptr ? w->obituary(tag).c_str() : "; HIPBUF_CHECK=1 would name the owner");
}

/// Fills in what a view's tag says of its memory. False if it has no tag.
inline bool locate_by_tag(access& a, const char* name, call_site where) {
  allocation* const record = a.memory.tag.record;
  if (record == nullptr) return false;
  if (record->generation.load(std::memory_order_relaxed) != a.memory.tag.generation) {
    refuse_stale_view(a.memory.tag, name, where);
  }
  a.record = record;
  a.kind = record->kind;
  a.device = record->device;
  a.mapped = record->kind != memory_kind::pinned || record->mapped;
  return true;
}

/// Fills in what the address says.
[[gnu::noinline]] inline void locate_by_address(access& a, call_site where) {
  const std::byte* const first = a.memory.begin();
  const std::byte* const last = a.memory.end() - 1;
  if (allocation* const pinned = find_pinned(first, last + 1)) {
    a.record = pinned;
    a.partly_pinned = first < pinned->base || last >= pinned->base + pinned->bytes;
    a.kind = a.partly_pinned ? memory_kind::pageable : memory_kind::pinned;
    a.mapped = pinned->mapped;
    return;
  }
  check_call(query_address(first, a.kind, a.device), "hipPointerGetAttributes", where);
  if (a.kind != memory_kind::pinned) return;
  check_call(query_address(last, a.kind, a.device, &a.mapped), "hipPointerGetAttributes", where);
  a.partly_pinned = a.kind != memory_kind::pinned;
  if (a.partly_pinned) a.kind = memory_kind::pageable;
}

/// Finds the memory of one side of a copy or fill, and refuses it if its type says otherwise.
inline void locate(access& a, const char* name, call_site where) {
  if (locate_by_tag(a, name, where)) return;
  locate_by_address(a, where);
  const char* const side = a.writes ? "destination" : "source";
  if (!a.memory.typed_device && a.kind == memory_kind::device) {
    fail<usage_error>(where, "the %s of %s is a host range, but %p is memory of device %d; wrap it in a device_span",
                      side, name, static_cast<void*>(a.memory.data), a.device);
  }
  if (a.memory.typed_device && a.kind == memory_kind::pageable) {
    fail<usage_error>(where, "the %s of %s is a device span or view, but %p is not device memory", side, name,
                      static_cast<void*>(a.memory.data));
  }
}

/// Whether the null stream of `device` comes after the work on `s`.
inline bool null_stream_covers(const stream_info& s, int device) noexcept { return s.ordinary && s.device == device; }

/// Waits for the library's work on the memory, but for what the null stream of `device` comes after anyway.
[[gnu::noinline]] inline void wait_for_users(allocation& record, int device, call_site where) {
  std::vector<stream_info> users = users_of(record);
  if (record.source != nullptr) users.push_back(record.source->home(record));
  for (const stream_info& s : users) {
    if (null_stream_covers(s, device)) continue;
    // A plain buffer may outlive a foreign stream that it was once used on.
    if (s.foreign() && record.source == nullptr) {
      synchronize_device(s.device, where);
    } else {
      synchronize_stream(s, where);
    }
  }
}

/// Refuses pooled memory on a stream that is being captured. The stream's device is current.
inline void refuse_pooled_capture(const operation& op) {
  pool_directory* const pools = the_runtime().pools.load(std::memory_order_acquire);
  if (pools == nullptr) return;
  bool suspect = false;
  for (const access& a : op.accesses) suspect = suspect || a.record == nullptr || a.record->source != nullptr;
  if (!suspect || !is_capturing(op.stream, op.where)) return;
  for (const access& a : op.accesses) {
    if (a.record != nullptr ? a.record->source == nullptr : !pools->recycles(a.memory.data)) continue;
    fail<usage_error>(op.where,
                      "%s would capture pooled memory into a graph, which may run after the pool has recycled it; "
                      "give the graph a buffer made without a stream",
                      op.name);
  }
}

/// Whether whoever next waits for or frees memory of the library's is sure to come after work on `s`.
inline bool needs_no_tracking(const access& a, const stream_info& s) noexcept {
  return a.record->source == nullptr && a.kind == memory_kind::device && null_stream_covers(s, a.device);
}

/// Notes the stream for whoever next waits for or frees the memory, and orders it after a pooled allocation.
inline void note_user(const access& a, const stream_info& s, call_site where) {
  if (a.record == nullptr || needs_no_tracking(a, s)) return;
  if (a.record->source != nullptr) return a.record->source->admit(*a.record, s, where);
  add_user(*a.record, s.foreign() ? stream_info{.device = s.device, .ordinary = false} : s);
}

/// Does that for work that the library does not see.
[[gnu::noinline]] inline void declare_user(const section& memory, const stream_info& s, call_site where) {
  access a{memory};
  if (!locate_by_tag(a, "used_on", where)) return;
  const device_scope scope(s.device, where);
  refuse_pooled_capture({"used_on", {&a, 1}, s, where});
  note_user(a, s, where);
}

/// Makes an operation with located accesses safe to queue: orders it after what it must follow, notes its stream
/// for whoever frees the memory, and shows it to checked mode. The device of its stream, if any, is current.
[[gnu::noinline]] inline void announce(const operation& op) {
  if (!op.streamless) refuse_pooled_capture(op);
  for (const access& a : op.accesses) {
    if (!op.streamless) {
      note_user(a, op.stream, op.where);
      continue;
    }
    if (a.record != nullptr) wait_for_users(*a.record, op.stream.device, op.where);
    if (a.on_device() && a.device != op.stream.device) synchronize_stream(null_stream(a.device), op.where);
  }
  if (observer* const w = watcher()) w->operate(op);
}

/// How the caller asked for a copy or fill.
struct manner {
  const char* name;
  const stream_info* stream;  ///< Null if none was given.
  bool wait;
  call_site where;
  purpose intent = purpose::copy;
};

/// Queues an announced operation on its stream, whose device is current, or does it now if it is `on_host`.
using performer = void (*)(const operation& op, const void* context);

/// Carries out a copy or a fill. The last access is the destination.
[[gnu::noinline]] inline void perform(const manner& how, std::span<access> accesses, performer work,
                                      const void* context = nullptr) {
  const call_site where = how.where;
  operation op{how.name, accesses, {}, where, how.intent, how.stream == nullptr};
  if (!op.streamless) op.stream = *how.stream;
  bool pageable = false;
  bool host_only = true;
  int device = op.stream.device;  // where it will run
  bool settled = false;
  for (access& a : accesses) {
    locate(a, how.name, where);
    pageable = pageable || a.kind == memory_kind::pageable;
    host_only = host_only && !a.on_device();
    const bool decides = a.kind == memory_kind::device || (a.on_device() && device < 0);
    if (settled || !decides) continue;
    device = a.device;
    settled = device == op.stream.device;
  }
  const bool wait = how.wait || pageable;
  op.on_host = host_only && wait;
  if (device < 0) {  // no stream and no device
    announce(op);
    return work(op, context);
  }
  if (op.streamless) op.stream = null_stream(device);

  const device_scope scope(op.stream.device, where);
  if ((wait || host_only) && is_capturing(op.stream, where)) {
    fail<usage_error>(where, "%s cannot be used while the stream is being captured: it %s", how.name,
                      how.wait   ? "waits"
                      : pageable ? "would wait for pageable memory"
                                 : "would run on the host");
  }
  if (op.on_host) synchronize_here(op.stream, where);
  announce(op);
  if (op.on_host) return work(op, context);

  operation running = op;
  // AMD may reroute a copy from a stream of another device than its memory's, and lose its order.
  if (device != op.stream.device) running.stream = helper_stream(device, where);
  try {
    if (device == op.stream.device) {
      work(running, context);
    } else {
      order_unseen(running.stream, op.stream, where);
      const device_scope there(device, where);
      work(running, context);
      order_unseen(op.stream, running.stream, where);
    }
    if (wait) synchronize_here(op.stream, where);
  } catch (...) {
    // Nobody else would wait for what was queued before the failure.
    if (wait || device != op.stream.device) drain_quietly(running.stream);
    throw;
  }
}

}  // namespace hipbuf::detail
