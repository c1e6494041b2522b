/// @file
/// Making a device buffer with the elements of a range. device_buffer.hpp includes this header.
#pragma once

#include <hipbuf/detail/copy/transfer.hpp>
#include <hipbuf/memory_pool.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// @cond
template <class T>
class device_buffer;
/// @endcond

namespace detail {

template <class Range, class... Place>
auto upload(Range& range, const call_options& how, Place&&... place) {
  static_assert(is_span<view_type_of<Range>>, "hipbuf: to_device takes a contiguous range; copy a view into a buffer");
  const std::size_t n = view_of(range).size();
  device_buffer<typename view_type_of<Range>::value_type> result({n, how.where}, place...);
  if (view_of(range).size() != n) fail<hazard_error>(how.where, "%s of a range that was resized meanwhile", how.name);
  transfer(range, result, how);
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
