/// @file
/// Pinned memory for standard containers.
#pragma once

#include <cstddef>
#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/memory/pinned_index.hpp>
#include <hipbuf/detail/owner/basic_buffer.hpp>
#include <type_traits>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Gives a container pinned memory, so that `copy_async` of it only queues. The library tracks it as a pinned_buffer's,
/// so the container may be destroyed while a transfer is queued, and may grow under an upload.
template <class T>
class pinned_allocator {
 public:
  using value_type = T;  ///< The type of the elements.

  /// All allocators are equal.
  pinned_allocator() noexcept = default;
  /// For another type of element.
  template <class U>
  pinned_allocator(const pinned_allocator<U>& /*other*/) noexcept {}

  /// Room for `n` elements, by way of the current device.
  /// @throws out_of_memory if there is not enough, and hip_error if the runtime fails.
  [[nodiscard]] T* allocate(std::size_t n, call_site where = call_site::here()) {
    if (n == 0) return nullptr;
    const detail::request asked{detail::checked_bytes(n, sizeof(T), where), sizeof(T), alignof(T), where,
                                detail::current_device(where)};
    return reinterpret_cast<T*>(detail::acquire_plain(detail::memory_kind::pinned, asked).data);
  }

  /// Waits for the device, and frees the memory. A pointer that is not a live one goes to the error handler.
  void deallocate(T* p, std::size_t /*n*/) noexcept {
    if (p == nullptr || detail::process().forked) return;
    detail::or_report([&] {
      std::byte* const address = detail::as_address(p);
      detail::allocation* const record = detail::pinned_memory().find(address, address + 1);
      if (record == nullptr)
        detail::fail<usage_error>({}, "%p is not live memory of a pinned_allocator", static_cast<void*>(address));
      detail::free_allocation(*record);
    });
  }

  /// Always true.
  template <class U>
  friend bool operator==(const pinned_allocator& /*a*/, const pinned_allocator<U>& /*b*/) noexcept {
    return true;
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
