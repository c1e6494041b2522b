/// @file
/// The owners of device, pinned and managed memory. Making one on a stream needs pool.hpp too.
#pragma once

#include <hipbuf/detail/owner.hpp>

namespace hipbuf {

class memory_pool;
class pinned_pool;

namespace detail {

/// Defined in pool.hpp.
template <class Pool>
struct pooled;

template <class T, memory_kind Kind>
using buffer_base =
    std::conditional_t<Kind == memory_kind::device, owner_base<T, device_space>,
                       host_owner<T, std::conditional_t<Kind == memory_kind::pinned, host_space, device_space>>>;

[[gnu::noinline]] inline placement place_plain(memory_kind kind, int device, const request& asked) {
  return place(asked, start_checker(asked.where),
               [&](std::size_t bytes) { return allocate_plain(kind, device, bytes, asked.where); });
}

/// From the pool and stream of `model` if it has them still.
[[gnu::noinline]] inline placement place_like(allocation* model, const request& asked) {
  if (model == nullptr || model->source == nullptr) return {};
  return place(asked, watcher(), [&](std::size_t bytes) { return model->source->another(*model, bytes, asked.where); });
}

/// The one template under the three buffer names. `Self` is the name.
template <class T, memory_kind Kind, class Self>
class basic_buffer : public buffer_base<T, Kind> {
  using pool_type = std::conditional_t<Kind == memory_kind::pinned, pinned_pool, memory_pool>;

 public:
  // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): the three names inherit these, with their access

  /// An empty buffer. It calls nothing.
  basic_buffer() noexcept = default;

  /// `n` elements with no set value, on the current device. With `n` of 0 it calls nothing.
  /// @throws bounds_error if `n` is negative, or its bytes overflow.
  /// @throws out_of_memory if there is not enough, even after the default pool is trimmed.
  /// @throws hip_error if the runtime fails.
  explicit basic_buffer(count n) { allocate(n); }

  /// The same on that device.
  basic_buffer(count n, hipbuf::device d) {
    this->device_ = d.id();
    allocate(n);
  }

  /// `n` elements from the default pool of the stream's device, valid in the order of `s` and freed in that order.
  /// @throws usage_error if `s` is empty, or the pool would have to grow while `s` is being captured.
  basic_buffer(count n, const stream_ref& s)
    requires(Kind == memory_kind::device)
  {
    take(pooled<pool_type>::place(request_for(n), info_of(s), nullptr), n, info_of(s).device);
  }

  /// The same from that pool.
  /// @throws usage_error also if the pool and the stream are on different devices.
  basic_buffer(count n, const stream_ref& s, pool_type& pool)
    requires(Kind != memory_kind::managed)
  {
    take(pooled<pool_type>::place(request_for(n), info_of(s), &pool), n, info_of(s).device);
  }

  /// A second number would be neither a value nor a stream. To set the elements, call `fill`.
  template <class Value>
    requires std::is_arithmetic_v<Value>
  basic_buffer(count n, Value value) = delete;  // there is no fill constructor: call fill afterwards

  // NOLINTEND(bugprone-crtp-constructor-accessibility)

  /// A new buffer with the same elements, on the same device, and from the same pool and stream while they last.
  /// It is ordered as `copy` with no stream is, and throws what that and the constructors throw.
  [[nodiscard]] Self clone(call_site where = call_site::here()) const {
    return relocated({this->size(), where}, "clone", nullptr);
  }
  /// The same, copied on `s`.
  [[nodiscard]] Self clone(const stream_ref& s, call_site where = call_site::here()) const {
    return relocated({this->size(), where}, "clone", &info_of(s));
  }

  /// Moves to a new allocation of `n` elements, made as by `clone`, and keeps the elements that fit. New ones have no
  /// set value. Unless the size stays the same, old spans and views are stale. If it throws, nothing has changed.
  void resize(count n) { resize_on(n, nullptr); }
  /// The same, copied on `s`. A buffer that has no device yet takes the stream's.
  void resize(count n, const stream_ref& s) { resize_on(n, &info_of(s)); }

 private:
  static request request_for(count n) { return {checked_bytes(n, sizeof(T), n.where), sizeof(T), alignof(T), n.where}; }

  void take(const placement& memory, std::size_t n, int device) noexcept {
    this->device_ = device;
    if (memory.record != nullptr) this->adopt(memory, n);
  }

  void allocate(count n) {
    const request asked = request_for(n);
    if (n == 0) return;
    const int device = this->device(n.where).id();
    take(place_plain(Kind, device, asked), n, device);
  }

  [[nodiscard]] Self relocated(count n, const char* name, const stream_info* s) const {
    if (s != nullptr) require_open(*s, n.where);
    Self result;
    basic_buffer& fresh = result;
    const int device = this->device_ < 0 && s != nullptr ? s->device : this->device_;
    fresh.take(place_like(this->record(), request_for(n)), n, device);
    if (fresh.record() == nullptr) fresh.allocate(n);
    transfer(this->span_.first(lesser(n, this->size())), fresh.span_, {name, s, true, n.where, purpose::relocation});
    return result;
  }

  void resize_on(count n, const stream_info* s) {
    if (n == this->size()) return;
    Self result = relocated(n, "resize", s);
    basic_buffer& fresh = result;
    this->replace(std::exchange(fresh.span_, {}), n.where);
    this->device_ = fresh.device_;
  }
};

}  // namespace detail

/// Owns elements in device memory, aligned to 256 bytes or to `T` if that is more. It is move-only.
/// Made without a stream it owns a `hipMalloc` allocation, and freeing it waits for the whole device.
/// Made with one it owns a block of a pool, and neither making nor freeing it waits.
template <class T>
class device_buffer : public detail::basic_buffer<T, detail::memory_kind::device, device_buffer<T>> {
 public:
  using detail::basic_buffer<T, detail::memory_kind::device, device_buffer>::basic_buffer;
};

/// Owns elements in page-locked host memory, which every device copies to and from without making the host wait.
/// It is a contiguous range. It may be dropped while a transfer is queued.
template <class T>
class pinned_buffer : public detail::basic_buffer<T, detail::memory_kind::pinned, pinned_buffer<T>> {
 public:
  using detail::basic_buffer<T, detail::memory_kind::pinned, pinned_buffer>::basic_buffer;
};

/// Owns elements that both the host and kernels may index. To `copy` and `launch` they are the device's.
template <class T>
class managed_buffer : public detail::basic_buffer<T, detail::memory_kind::managed, managed_buffer<T>> {
 public:
  using detail::basic_buffer<T, detail::memory_kind::managed, managed_buffer>::basic_buffer;
};

namespace detail {

template <class Range, class... Place>
auto upload(Range& range, const stream_info* s, call_site where, Place... place) {
  const auto source = view_of(range);
  static_assert(is_span<view_type_of<Range>>, "hipbuf: to_device takes a contiguous range; copy a view into a buffer");
  device_buffer<typename view_type_of<Range>::value_type> result({source.size(), where}, place...);
  transfer(source, result, {"to_device", s, true, where});
  return result;
}

}  // namespace detail

/// A new buffer on the current device with the elements of a contiguous range. It waits, and throws what `copy` and
/// the buffer's constructor throw.
template <detail::operand Range>
[[nodiscard]] auto to_device(Range&& range, call_site where = call_site::here()) {
  return detail::upload(range, nullptr, where);
}

/// The same on that device.
template <detail::operand Range>
[[nodiscard]] auto to_device(Range&& range, device d, call_site where = call_site::here()) {
  return detail::upload(range, nullptr, where, d);
}

/// The same on the device of `s`, copied on `s`. The buffer is a plain one, not from a pool.
template <detail::operand Range>
[[nodiscard]] auto to_device(Range&& range, const stream_ref& s, call_site where = call_site::here()) {
  return detail::upload(range, &info_of(s), where, s.device(where));
}

}  // namespace hipbuf
