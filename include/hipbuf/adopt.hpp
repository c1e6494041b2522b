/// @file
/// Taking over device memory that something else allocated.
#pragma once

#include <concepts>
#include <hipbuf/detail/memory/foreign_source.hpp>
#include <hipbuf/detail/memory/resource_calls.hpp>
#include <hipbuf/device_buffer.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

/// A buffer that owns the `n` elements at `pointer`, and is tracked like any other. Freeing it waits for the device, as
/// `hipFree` does, and then calls `deleter(pointer)` with that device current; what that throws goes to the error
/// handler. A clone or a resize of it is a plain buffer. If `adopt` throws, the caller keeps the memory.
/// @throws usage_error if the elements are not all device or managed memory.
/// @throws bounds_error if `n` is negative or overflows, or the pointer is not aligned for `T`.
template <class T, std::invocable<T*> Deleter>
[[nodiscard]] device_buffer<T> adopt(T* pointer, detail::count n, Deleter deleter) {
  const std::size_t bytes = detail::checked_bytes(n, sizeof(T), n.where);
  if (pointer == nullptr && n == 0) return {};
  std::byte* const base = detail::as_address(pointer);
  if (reinterpret_cast<std::uintptr_t>(base) % alignof(T) != 0) {
    detail::fail<bounds_error>(n.where, "adopt was given %p, which lacks the %zu-byte alignment of its type",
                               static_cast<void*>(base), alignof(T));
  }
  int device = detail::current_device(n.where);
  const detail::memory_kind kind = detail::identify_address(base, device, -1, n.where);
  detail::require_kind(base, detail::memory_kind::device, device, "adopt was given", n.where);
  if (bytes != 0) detail::require_kind(base + bytes - 1, kind, device, "the elements to adopt end at", n.where);
  auto dispose = [kept = std::move(deleter)](std::byte* address) mutable { (void)kept(reinterpret_cast<T*>(address)); };
  const detail::request asked{bytes, sizeof(T), 1, n.where, device, nullptr, base};
  return {detail::from_parts{},
          detail::foreign_source<decltype(dispose)>::hold("adopted buffer", asked, kind, std::move(dispose)), n,
          device};
}

/// The same for memory that `hipFree` frees.
template <class T>
[[nodiscard]] device_buffer<T> adopt(T* pointer, detail::count n) {
  return adopt(pointer, n, [](T* p) { detail::check_call(hipFree(p), "hipFree", {}); });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
