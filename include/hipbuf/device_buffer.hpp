/// @file
/// The owner of device memory.
#pragma once

#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/owner/basic_buffer.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/memory_pool.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/view.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Owns elements in device memory, aligned to 256 bytes or to `T` if that is more. It is move-only.
/// Made without a stream it owns a `hipMalloc` allocation, and freeing it waits for the whole device.
/// Made with one it owns a block of a pool, and neither making nor freeing it waits.
template <class T>
class device_buffer : public detail::basic_buffer<T, detail::memory_kind::device, device_buffer<T>> {
 public:
  using detail::basic_buffer<T, detail::memory_kind::device, device_buffer>::basic_buffer;

  /// An empty buffer. It calls nothing.
  device_buffer() noexcept = default;

  /// `n` elements from the default pool of the stream's device, valid in the order of `s` and freed in that order.
  /// @throws usage_error if `s` is empty, or the pool would have to grow while `s` is being captured.
  device_buffer(detail::count n, const stream_ref& s) {
    this->allocate_on(n, info_of(s), source_of(default_pool(s.device(n.where), n.where), n.where));
  }

  /// The same from that pool.
  /// @throws usage_error also if the pool and the stream are on different devices.
  device_buffer(detail::count n, const stream_ref& s, memory_pool& pool) {
    detail::require_open(info_of(s), n.where);
    this->allocate_on(n, info_of(s), source_of(pool, n.where));
  }

  /// The same from a resource, which the buffer keeps alive.
  /// @throws out_of_memory if that gives null or throws `std::bad_alloc`, and error for anything else that it throws.
  /// @throws usage_error if it gives memory that is misaligned or not the device's, or `s` is being captured.
  device_buffer(detail::count n, const stream_ref& s, const resource& from) {
    detail::require_open(info_of(s), n.where);
    this->take(detail::acquire_from(from, this->request_for(n, info_of(s).device, &info_of(s))), n, info_of(s).device);
  }

  /// @cond
  device_buffer(detail::from_parts, const detail::placement& memory, std::size_t n, int device) noexcept {
    this->take(memory, n, device);
  }
  /// @endcond

  /// Gives up the memory, which the caller must `hipFree`, and leaves the buffer empty. Use the pointer that it gives:
  /// in checked mode, or for a type aligned to more than 256 bytes, that is a copy's. It is null if there was no
  /// memory.
  /// @throws usage_error unless the buffer was made without a stream, and no exported tensor keeps its memory.
  [[nodiscard]] T* release(call_site where = call_site::here()) {
    detail::allocation* const held = this->record();
    if (held == nullptr) return nullptr;
    if (!held->source->traits.is_hip_malloc || detail::is_exported(*held)) {
      detail::fail<usage_error>(where, "the memory of this %s%s cannot be released: hipFree must not be called on it",
                                detail::is_exported(*held) ? "exported " : "", held->source->traits.name);
    }
    const detail::section all{
        detail::as_address(this->data()), this->size_bytes(), 0, nullptr, nullptr, tag_of(this->span_), true};
    T* const memory = reinterpret_cast<T*>(detail::give_up(*held, all, where));
    this->span_ = {};
    this->reset(where);
    return memory;
  }

 private:
  /// @cond
  friend detail::basic_buffer<T, detail::memory_kind::device, device_buffer>;
  /// @endcond

  static detail::memory_source* default_source(const detail::stream_info& s, call_site where) {
    return &source_of(default_pool({detail::from_parts{}, s.device}, where), where);
  }
};

namespace detail {

template <class Range, class... Place>
auto upload(Range& range, const call_options& how, Place&&... place) {
  const auto source = view_of(range);
  static_assert(is_span<view_type_of<Range>>, "hipbuf: to_device takes a contiguous range; copy a view into a buffer");
  device_buffer<typename view_type_of<Range>::value_type> result({source.size(), how.where}, place...);
  transfer(source, result, how);
  return result;
}

}  // namespace detail

/// A new buffer on the current device with the elements of a contiguous range. It waits, and throws what `copy` and
/// the buffer's constructor throw.
template <detail::operand Range>
[[nodiscard]] auto to_device(Range&& range, call_site where = call_site::here()) {
  return detail::upload(range, {"to_device", nullptr, true, where});
}

/// The same on that device.
template <detail::operand Range>
[[nodiscard]] auto to_device(Range&& range, device d, call_site where = call_site::here()) {
  return detail::upload(range, {"to_device", nullptr, true, where}, d);
}

/// The same on the device of `s`, copied on `s`. The buffer is a plain one, not from a pool.
template <detail::operand Range>
[[nodiscard]] auto to_device(Range&& range, const stream_ref& s, call_site where = call_site::here()) {
  return detail::upload(range, {"to_device", &info_of(s), true, where}, s.device(where));
}

/// A buffer from that pool with the elements of a contiguous range, copied by `copy_async` on `s`.
template <detail::operand Range>
[[nodiscard]] auto to_device_async(Range&& range, const stream_ref& s, memory_pool& pool,
                                   call_site where = call_site::here()) {
  return detail::upload(range, {"to_device_async", &info_of(s), false, where}, s, pool);
}

/// The same from a resource.
template <detail::operand Range>
[[nodiscard]] auto to_device_async(Range&& range, const stream_ref& s, const resource& from,
                                   call_site where = call_site::here()) {
  return detail::upload(range, {"to_device_async", &info_of(s), false, where}, s, from);
}

/// The same from the default pool.
template <detail::operand Range>
[[nodiscard]] auto to_device_async(Range&& range, const stream_ref& s, call_site where = call_site::here()) {
  return detail::upload(range, {"to_device_async", &info_of(s), false, where}, s);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
