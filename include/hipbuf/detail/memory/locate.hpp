// Finds out what memory an access is to: from the tag of its view, or else from its address.
#pragma once

#include <hipbuf/detail/memory/observer.hpp>
#include <hipbuf/detail/memory/pinned_index.hpp>
#include <hipbuf/detail/runtime/device_scope.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_stale_view(view_tag tag, const char* name, call_site where) {
  observer* const w = active_observer();
  fail<hazard_error>(where, "stale view: %s uses a view whose owner has been freed or resized%s", name,
                     w != nullptr ? w->describe_freed(tag).c_str() : "; HIPBUF_CHECK=1 would name the owner");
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

/// What kind of memory an address is in, and on which device. Where the runtime cannot tell the device it is taken to
/// be `likely` or, if that is negative, the current one.
inline memory_kind identify_address(const void* address, int& device, int likely, call_site where,
                                    bool* mapped = nullptr) {
  memory_kind kind{};
  check_call(query_address(address, kind, device, mapped), "hipPointerGetAttributes", where);
  if (kind != memory_kind::device || device != 0 || require_devices(where) == 1) return kind;
  bool unknown = false;
  check_call(query_device_unknown(address, unknown), "hipMemGetAddressRange", where);
  if (unknown) device = likely >= 0 ? likely : current_device(where);
  return kind;
}

/// Fills in what the address says. A range counts as pinned only if one call pinned all of it, since the runtime
/// takes no other.
[[gnu::noinline]] inline void locate_by_address(access& a, int likely_device, call_site where) {
  const std::byte* const first = a.memory.begin();
  const std::byte* const last = a.memory.end() - 1;
  if (allocation* const pinned = pinned_memory().find(first, last + 1)) {
    a.record = pinned;
    a.partly_pinned = first < pinned->base || last >= pinned->end();
    a.kind = a.partly_pinned ? memory_kind::pageable : memory_kind::pinned;
    a.mapped = pinned->mapped;
    return;
  }
  a.kind = identify_address(first, a.device, likely_device, where, &a.mapped);
  if (a.kind != memory_kind::pinned) return;
  bool whole_range = false;
  check_call(query_same_allocation(first, last, whole_range), "hipPointerGetAttribute", where);
  a.partly_pinned = !whole_range;
  if (a.partly_pinned) a.kind = memory_kind::pageable;
}

/// Finds the memory of one side of a copy or fill, and refuses it if its type says otherwise.
inline void locate(access& a, const char* name, int likely_device, call_site where) {
  if (locate_by_tag(a, name, where)) return;
  locate_by_address(a, likely_device, where);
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

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
