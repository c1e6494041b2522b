/// @file
/// The owner of memory that the host and devices share.
#pragma once

#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/owner/basic_buffer.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/managed_pool.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/view.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Owns elements that both the host and kernels may index. To `copy` and `launch` they are the device's.
/// It has the members of device_buffer but for `release`, and also `begin`, `end` and a checked `[]` for the host,
/// which must first wait for queued work on the memory.
template <class T>
class managed_buffer : public detail::basic_buffer<T, detail::memory_kind::managed, managed_buffer<T>> {
  using base = detail::basic_buffer<T, detail::memory_kind::managed, managed_buffer>;

 public:
  /// An empty buffer. It calls nothing.
  managed_buffer() noexcept = default;
  /// `n` elements with no set value, by way of the current device. It throws what a device_buffer's constructor does.
  explicit managed_buffer(detail::count n) : base(n, -1) {}
  /// The same by way of that device.
  managed_buffer(detail::count n, hipbuf::device d) : base(n, d.id()) {}
  /// A second number would be neither a value nor a stream. To set the elements, call `fill`.
  template <class Value>
    requires std::is_arithmetic_v<Value>
  managed_buffer(detail::count n, Value value) = delete;  // there is no fill constructor: call fill afterwards

  /// `n` elements from a pool, freed in the order of `s`. The host may use them at once.
  /// @throws usage_error if `s` is empty or on another device, or the pool would have to grow while it is captured.
  managed_buffer(detail::count n, const stream_ref& s, managed_pool& pool)
      : base(n, base::open(s, n.where), source_of(pool, n.where)) {}
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
