/// @file
/// The owner of page-locked host memory.
#pragma once

#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/owner/basic_buffer.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/pinned_pool.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/view.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Owns elements in page-locked host memory, which every device copies to and from without making the host wait.
/// It is a contiguous range. It may be dropped while a transfer is queued.
/// It has the members of device_buffer but for `release`, and also `begin`, `end` and a checked `[]` for the host,
/// which must first wait for queued work on the memory.
template <class T>
class pinned_buffer : public detail::basic_buffer<T, detail::memory_kind::pinned, pinned_buffer<T>> {
  using base = detail::basic_buffer<T, detail::memory_kind::pinned, pinned_buffer>;

 public:
  /// An empty buffer. It calls nothing.
  pinned_buffer() noexcept = default;
  /// `n` elements with no set value, by way of the current device. It throws what a device_buffer's constructor does.
  explicit pinned_buffer(detail::count n) : base(n, -1) {}
  /// The same by way of that device.
  pinned_buffer(detail::count n, hipbuf::device d) : base(n, d.id()) {}
  /// A second number would be neither a value nor a stream. To set the elements, call `fill`.
  template <class Value>
    requires std::is_arithmetic_v<Value>
  pinned_buffer(detail::count n, Value value) = delete;  // there is no fill constructor: call fill afterwards

  /// `n` elements from a pool, freed in the order of `s`.
  /// @throws usage_error if `s` is empty or on another device, or the pool would have to grow while it is captured.
  pinned_buffer(detail::count n, const stream_ref& s, pinned_pool& pool)
      : base(n, base::open(s, n.where), source_of(pool, n.where)) {}
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
