// Asks a user's resource for memory, and trusts nothing of the answer.
#pragma once

#include <exception>
#include <hipbuf/detail/memory/locate.hpp>
#include <hipbuf/detail/memory/shortage.hpp>
#include <hipbuf/detail/runtime/exit_watch.hpp>
#include <hipbuf/resource.hpp>
#include <new>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline const char* kind_text(memory_kind kind) noexcept {
  return kind == memory_kind::device    ? "device"
         : kind == memory_kind::pinned  ? "pinned"
         : kind == memory_kind::managed ? "managed"
                                        : "pageable";
}

/// Refuses an address that is not memory of that kind and device. Managed memory will do for a device's.
inline void require_kind(const void* address, memory_kind wanted, int device, const char* what, call_site where) {
  int found_on = device;
  const memory_kind found = identify_address(address, found_on, device, where);
  if (found != wanted && (found != memory_kind::managed || wanted != memory_kind::device)) {
    fail<usage_error>(where, "%s %p, which is %s memory and not %s memory", what, address, kind_text(found),
                      kind_text(wanted));
  }
  if (found == memory_kind::device && found_on != device) {
    fail<usage_error>(where, "%s %p, which is on device %d and not on device %d", what, address, found_on, device);
  }
}

/// Memory in the order of `s`, whose device is current, or null if the resource has none.
inline std::byte* try_resource_allocate(const resource& from, memory_kind kind, std::size_t bytes, const stream_info& s,
                                        call_site where) {
  const stream_ref on(from_parts{}, s);
  const resource_scope inside(resource_call::allocate);
  void* memory = nullptr;
  try {
    memory = from.allocate(on, bytes, base_alignment, where);
  } catch (const out_of_memory&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return nullptr;
  } catch (const error&) {
    throw;
  } catch (const std::exception& e) {
    std::throw_with_nested(
        error(format("the resource failed to allocate %s: %s", byte_text(bytes).text, e.what()), where));
  }
  if (memory == nullptr) return nullptr;
  try {
    if (reinterpret_cast<std::uintptr_t>(memory) % base_alignment != 0) {
      fail<usage_error>(where, "the resource gave %p, which is misaligned: it was asked for an alignment of %zu",
                        memory, base_alignment);
    }
    require_kind(memory, kind, s.device, "the resource gave", where);
  } catch (...) {
    from.deallocate(on, memory, bytes);
    throw;
  }
  watch_for_exit();
  if (usage_listener* const listener = active_listener) listener->passed_on(static_cast<std::byte*>(memory), bytes);
  return static_cast<std::byte*>(memory);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
