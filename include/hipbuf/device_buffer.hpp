/// @file
/// The owner of device memory.
#pragma once

#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/owner/basic_buffer.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/memory_pool.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/to_device.hpp>
#include <hipbuf/view.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Owns elements in device memory, aligned to 256 bytes or to `T` if that is more. `T` is trivially copyable.
///
/// Made without a stream it owns a `hipMalloc` allocation, and freeing it waits for the whole device. Made with one it
/// owns a block of a pool, and neither making nor freeing it waits. Either may be dropped while work on it is queued.
///
/// It is move-only, and a moved-from one is empty. A const buffer has const elements, and a temporary one gives no span
/// or view, which would dangle. A member that throws has changed nothing.
template <class T>
class device_buffer : public detail::basic_buffer<T, detail::memory_kind::device, device_buffer<T>> {
  using base = detail::basic_buffer<T, detail::memory_kind::device, device_buffer>;

 public:
  using value_type = T;  ///< The type of the elements.

  /// An empty buffer. It calls nothing.
  device_buffer() noexcept = default;

  /// `n` elements with no set value, on the current device. With `n` of 0 it calls nothing.
  /// @throws bounds_error if `n` is negative, or its bytes overflow.
  /// @throws out_of_memory if there is not enough, even after the library has given back what it holds idle.
  /// @throws hip_error if the runtime fails.
  explicit device_buffer(detail::count n) : base(n, -1) {}

  /// The same on that device.
  device_buffer(detail::count n, hipbuf::device d) : base(n, d.id()) {}

  /// `n` elements from the default pool or resource of the stream's device, valid in the order of `s` and freed in that
  /// order.
  /// @throws usage_error if `s` is empty, or the pool would have to grow while raw HIP is capturing `s`.
  [[gnu::always_inline]] device_buffer(detail::count n, const stream_ref& s)
      : base(n, info_of(s), default_source(base::open(s, n.where).device, n.where)) {}

  /// The same from that pool.
  /// @throws usage_error also if the pool and the stream are on different devices.
  [[gnu::always_inline]] device_buffer(detail::count n, const stream_ref& s, memory_pool& pool)
      : base(n, base::open(s, n.where), source_of(pool, n.where)) {}

  /// The same from a resource, which the buffer keeps alive.
  /// @throws out_of_memory if that gives null or throws `std::bad_alloc`, and error for anything else that it throws.
  /// @throws usage_error if it gives memory that is misaligned or not the device's, or raw HIP is capturing `s`.
  device_buffer(detail::count n, const stream_ref& s, const resource& from) {
    const detail::request asked = base::request_for(n, base::open(s, n.where).device, &info_of(s));
    this->take({detail::allocate_from_resource(from, asked), n, asked.device}, n);
  }

  /// A second number would be neither a value nor a stream. To set the elements, call `fill`.
  template <class Value>
    requires std::is_arithmetic_v<Value>
  device_buffer(detail::count n, Value value) = delete;  // there is no fill constructor: call fill afterwards

  /// @cond
  device_buffer(detail::from_parts, const detail::placement& memory, std::size_t n, int id) noexcept {
    this->take({memory, n, id}, n);
  }
  /// @endcond

  // What it holds

  /// `size()` is the number of elements.
  using base::size;

  /// `size_bytes()` is the number of their bytes.
  using base::size_bytes;

  /// `empty()` tells whether there are none.
  using base::empty;

  /// `capacity()` is the number of elements that it has room for.
  using base::capacity;

  /// `data()` is the address of the first element, or null if it has no capacity.
  using base::data;

  /// `device()` is the device that it was made on. For an empty buffer that was given none, it is the current one.
  using base::device;

  // Parts and shapes. Each is as on a device_span, and is stale once the buffer is freed, moved in memory or resized.

  /// `span()` gives all the elements. A buffer also converts to a device_span.
  using base::span;

  /// `subspan(offset [, n])` gives `n` elements from `offset` on, or all the rest.
  /// @throws bounds_error if they do not all lie inside, as do the five below.
  using base::subspan;

  /// `first(n)` gives the first `n` elements.
  using base::first;

  /// `last(n)` gives the last `n` elements.
  using base::last;

  /// `as<U>()` gives the same memory as elements of type `U`, whose size and alignment must suit.
  using base::as;

  /// `as_bytes()` gives it as `std::byte`.
  using base::as_bytes;

  /// `view([order,] extents...)` and `view({extents}, {strides} [, origin])` give it as an array of several axes.
  using base::view;

  // Moving data. Each waits, takes a stream as an optional last argument, and is ordered and throws as `copy` does.

  /// `copy_from(source)` is `copy(source, *this)`.
  using base::copy_from;

  /// `copy_to(destination)` is `copy(*this, destination)`.
  using base::copy_to;

  /// `to_host()` gives the elements in a new `std::vector`.
  using base::to_host;

  /// `element(i)` gives the value of one element.
  /// @throws bounds_error if there is none.
  using base::element;

  /// `clone()` gives a new buffer with the same elements, on the same device and from the same pool or resource.
  using base::clone;

  /// `clone_async(s)` does that without waiting, valid in the order of `s`. A plain buffer's is from the default pool.
  using base::clone_async;

  // Growing. Each keeps the elements that fit, the buffer's pool or resource, and its streams. New elements have no set
  // value. Each throws what the constructors throw.

  /// `resize(n [, s])` sets the size. Only if `n` exceeds the capacity does it allocate, exactly `n`, and wait.
  using base::resize;

  /// `resize_async(n, s)` sets the size in the order of `s`, which counts as `used_on`. Past the capacity it takes
  /// spare room: as much again while three quarters of the memory are free, and else an eighth. A buffer that was made
  /// on a stream, or has no memory yet, does not wait. Any other waits when it moves, as its free does. Before
  /// ROCm 7.14, a
  /// virtual_memory pool that has to grow waits for the ordinary streams.
  /// @throws usage_error if it must grow while `s` is being captured, unless the buffer was made in that capture.
  using base::resize_async;

  /// `reserve(n [, s])` makes room for `n` elements. It waits if that moves the buffer.
  using base::reserve;

  /// `shrink_to_fit([s])` gives back the spare room, by moving and waiting, if there is any.
  using base::shrink_to_fit;

  // Lifetime

  /// `used_on(s)` declares work on `s` that no call of the library is shown, such as raw HIP's. That work then comes
  /// after a stream-ordered allocation, and is waited for as the library's own is, until the buffer is freed.
  /// @throws usage_error if `s` is empty or, for a buffer that was made on a stream, raw HIP is capturing it.
  using base::used_on;

  /// `reset()` frees the memory, and leaves the buffer empty.
  using base::reset;

  /// Gives up the memory, which the caller must `hipFree`, and leaves the buffer empty. Use the pointer that it gives:
  /// in checked mode, or for a type aligned to more than 256 bytes, that is a copy's. It is null if there was no
  /// memory.
  /// @throws usage_error unless the buffer was made without a stream, and no tensor or other process has its memory.
  [[nodiscard]] T* release(call_site where = call_site::here()) {
    if (this->record() == nullptr) return nullptr;
    T* const memory = reinterpret_cast<T*>(detail::give_up(detail::section_of(this->span_), where));
    this->span_ = {};
    reset(where);
    return memory;
  }

 private:
  /// @cond
  friend base;
  /// @endcond

  static detail::memory_source& default_source(int id, call_site where) { return detail::default_source(id, where); }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
