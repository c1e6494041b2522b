// Finds out what memory an access is to: from the tag of its view, or else from its address.
#pragma once

#include <hipbuf/detail/memory/observer.hpp>
#include <hipbuf/detail/memory/owner_index.hpp>
#include <hipbuf/detail/runtime/device_queries.hpp>
#include <hipbuf/detail/runtime/device_scope.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

[[noreturn, gnu::cold]] inline void refuse_stale_view(view_tag tag, const char* name, call_site where) {
  observer* const w = active_observer();
  fail<hazard_error>(where, "stale view: %s uses a view whose owner has been freed or resized%s", name,
                     w != nullptr ? w->describe_freed(tag, nullptr).c_str() : "; HIPBUF_CHECK=1 would name the owner");
}

inline void require_current(view_tag tag, const char* name, call_site where) {
  if (!is_current(tag)) refuse_stale_view(tag, name, where);
}

/// Fills in what a tag says of the memory.
inline void describe(access& a, view_tag tag) noexcept {
  a.record = tag.record;
  a.generation = tag.generation;
  a.kind = a.record->kind;
  a.device = a.record->device;
  a.mapped = a.kind != memory_kind::pinned || a.record->mapped;
}

/// Does that for a view's own tag. False if it has none.
inline bool locate_by_tag(access& a, const char* name, call_site where) {
  if (a.memory.tag.record == nullptr) return false;
  require_current(a.memory.tag, name, where);
  describe(a, a.memory.tag);
  return true;
}

/// Does it for a view of a raw pointer into device or managed memory of the library's. False if it is not that.
/// @throws hazard_error if the view reaches memory that is, or may become, another buffer's.
inline bool locate_by_owner(access& a, const char* name, call_site where) {
  owner_index& owners = owners_of(memory_kind::device);
  const std::byte* const begin = a.memory.begin();
  const std::byte* const end = a.memory.end();
  found_owner found = owners.owner_at(begin);
  const allocation* const inner = found.tag.record;
  if (inner == nullptr && !found.idle) return false;
  if (inner == nullptr || end > inner->end()) {
    if (const view_tag outer = owners.owner_around(begin, end); outer.record != nullptr) {
      found.tag = outer;
    } else if (observer* const w = active_observer(); inner == nullptr) {
      fail<hazard_error>(where, "stale pointer: %s uses a raw pointer into memory that has been freed%s", name,
                         w != nullptr ? w->describe_freed({}, begin).c_str() : "; HIPBUF_CHECK=1 would name the owner");
    } else if (!inner->source->traits.preexisting) {
      fail<hazard_error>(where, "overrun: %s is given a view of a raw pointer that reaches past the end of its %s",
                         name, inner->source->traits.name);
    }
  }
  describe(a, found.tag);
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
inline void locate_by_address(access& a, const char* name, int likely_device, call_site where) {
  if (a.memory.typed_device && locate_by_owner(a, name, where)) return;
  const std::byte* const first = a.memory.begin();
  const std::byte* const last = a.memory.end() - 1;
  if (allocation* const pinned = pinned_memory().find(first, last + 1)) {
    // One that was dropped in a callback is still pinned, while other pages may have its address. The CPU copies those.
    const view_tag tag = pinned->tag();
    a.record = tag.record;
    a.generation = tag.generation;
    a.partly_pinned = tag.record == nullptr || first < pinned->base || last >= pinned->end();
    a.kind = a.partly_pinned ? memory_kind::pageable : memory_kind::pinned;
    a.mapped = pinned->mapped;
    return;
  }
  a.kind = identify_address(first, a.device, likely_device, where, &a.mapped);
  if (a.kind == memory_kind::managed && !a.memory.typed_device) locate_by_owner(a, name, where);
  if (a.kind != memory_kind::pinned) return;
  bool whole_range = false;
  check_call(query_same_allocation(first, last, whole_range), "hipPointerGetAttribute", where);
  a.partly_pinned = !whole_range;
  if (a.partly_pinned) a.kind = memory_kind::pageable;
}

/// Finds the owner of memory of any kind, with no HIP call. False if the library has none.
inline bool locate_owner(access& a, const char* name, call_site where) {
  if (locate_by_tag(a, name, where) || locate_by_owner(a, name, where)) return true;
  const view_tag pinned = pinned_memory().owner_around(a.memory.begin(), a.memory.end());
  if (pinned.record != nullptr) describe(a, pinned);
  return pinned.record != nullptr;
}

/// Finds the memory of one side of a copy or fill, and refuses it if its type says otherwise.
inline void locate(access& a, const char* name, int likely_device, call_site where) {
  if (locate_by_tag(a, name, where)) return;
  locate_by_address(a, name, likely_device, where);
  const char* const side = a.writes ? "destination" : "source";
  if (!a.memory.typed_device && a.kind == memory_kind::device) {
    fail<usage_error>(where, "the %s of %s is a host range, but %p is memory of device %d; wrap it in a device_span",
                      side, name, static_cast<void*>(a.memory.data), a.device);
  }
  if (!a.memory.typed_device || a.kind != memory_kind::pageable) return;
  // Where kernels can use malloc's memory, it is still the host that copies and fills it, in that device's order.
  a.device = likely_device >= 0 ? likely_device : current_device(where);
  if (device_attribute(hipDeviceAttributePageableMemoryAccess, a.device, where) == 0) {
    fail<usage_error>(where, "the %s of %s is a device span or view, but %p is not device memory", side, name,
                      static_cast<void*>(a.memory.data));
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
