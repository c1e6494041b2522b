// The members that device_span and host_span share.
#pragma once

#include <hipbuf/detail/view/shape.hpp>
#include <hipbuf/detail/view/space.hpp>
#include <hipbuf/detail/view/tag.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The members that device_span and host_span share.
template <class T, class Space>
class span_base {
  template <class U>
  using span = typename Space::template span<U>;
  template <class U>
  using as_const_as_t = typename like<T, U>::type;
  template <size_t Rank>
  using view_type = typename Space::template view<T, Rank>;

 public:
  using element_type = T;                         ///< `T`, with its const.
  using value_type = typename like<T, T>::plain;  ///< `T` without const.

  /// An empty span.
  constexpr span_base() noexcept = default;

  /// The `size` elements at a raw pointer. If they are a buffer's, each call finds that buffer by their address.
  /// @throws bounds_error if `size` is negative or overflows, or is not 0 and `data` is null.
  HIPBUF_DETAIL_HOST_DEVICE constexpr span_base(T* data, count size) : data_(data), size_(size) {
    checked_bytes(size, sizeof(T), size.where);
    if (data == nullptr && size_ != 0) refuse(size.where, "a span of %llu elements at a null pointer", size_);
  }

  /// A span of const elements from one of mutable elements.
  template <adds_const<T> U>
  HIPBUF_DETAIL_HOST_DEVICE constexpr span_base(const span_base<U, Space>& other) noexcept
      : tag_(tag_of(other)), data_(other.data()), size_(other.size()) {}

  /// @cond
  HIPBUF_DETAIL_HOST_DEVICE constexpr span_base(from_parts, T* data, size_t size, view_tag tag) noexcept
      : tag_(tag), data_(data), size_(size) {}
  HIPBUF_DETAIL_HOST_DEVICE friend constexpr view_tag tag_of(const span_base& s) noexcept { return s.tag_; }
  /// @endcond

  /// The address of the first element.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr T* data() const noexcept { return data_; }
  /// The number of elements.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t size() const noexcept { return size_; }
  /// The number of bytes.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t size_bytes() const noexcept { return size_ * sizeof(T); }
  /// Whether there are no elements.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr bool empty() const noexcept { return size_ == 0; }

  /// The `n` elements from `offset` on.
  /// @throws bounds_error if they do not all lie inside this span.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr span<T> subspan(count offset, count n) const {
    if (offset > size_ || n > size_ - offset) {
      refuse(n.where, "%llu elements at offset %llu do not lie inside a span of %llu", n, offset, size_);
    }
    return {from_parts{}, data_ + offset.value, n, tag_};
  }
  /// The elements from `offset` to the end.
  /// @throws bounds_error if `offset` is past the end.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr span<T> subspan(count offset) const {
    return subspan(offset, {offset < size_ ? size_ - offset : 0, offset.where});
  }
  /// The first `n` elements.
  /// @throws bounds_error if there are fewer.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr span<T> first(count n) const { return subspan(0, n); }
  /// The last `n` elements.
  /// @throws bounds_error if there are fewer.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr span<T> last(count n) const {
    return subspan(n < size_ ? size_ - n : 0, n);
  }

  /// The same memory as elements of type `U`, const if `T` is.
  /// @throws bounds_error if it is not a whole number of them, or not aligned for them.
  template <class U>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE span<as_const_as_t<U>> as(call_site where = call_site::here()) const {
    static_assert(__is_trivially_copyable(U), "hipbuf: elements must be trivially copyable");
    if (size_bytes() % sizeof(U) != 0) {
      refuse(where, "%llu bytes are not a whole number of %llu-byte elements", size_bytes(), sizeof(U));
    }
    if (const size_t past = reinterpret_cast<size_t>(data_) % alignof(U); past != 0) {
      refuse(where, "the span starts %llu bytes past the %llu-byte alignment of its new type", past, alignof(U));
    }
    return {from_parts{}, reinterpret_cast<as_const_as_t<U>*>(data_), size_bytes() / sizeof(U), tag_};
  }
  /// The same memory as `std::byte`, const if `T` is.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE span<as_const_as_t<byte>> as_bytes() const { return as<byte>(); }

  /// The start of this span as a packed array with the given order and extents.
  /// @throws bounds_error if the span is too short.
  template <integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto view(order layout, count n, I... rest) const {
    return fit(shape<1 + sizeof...(I)>::packed(layout, {n, count(rest, n.where)...}, sizeof(T), n.where), 0, n.where);
  }
  /// The same in row-major order.
  template <integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto view(count n, I... rest) const {
    return view(order::row_major, n, rest...);
  }
  /// The first element as a view of rank 0.
  /// @throws bounds_error if the span is empty.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto view(call_site where = call_site::here()) const {
    return fit(shape<0>{}, 0, where);
  }
  /// An array with explicit strides, in elements, whose index (0, 0, ...) is this span's element `origin`.
  /// @throws bounds_error if any of its elements lies outside the span.
  template <size_t Rank>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto view(const count (&extents)[Rank],
                                                              const signed_count (&strides)[Rank],
                                                              count origin = 0) const {
    const call_site where = extents[0].where;
    return fit(shape<Rank>::strided(extents, strides, sizeof(T), where), origin, where);
  }

#ifndef HIPBUF_DETAIL_FREESTANDING
  /// The elements in a new `std::vector`, copied as by `copy`, which says what it throws. It needs copy.hpp.
  template <class U = T>
  [[nodiscard]] auto to_host(call_site where = call_site::here()) const {
    return read_all<U>(first(size_), nullptr, where);
  }
  /// The same, copied on `s`.
  template <class U = T>
  [[nodiscard]] auto to_host(const stream_ref& s, call_site where = call_site::here()) const {
    return read_all<U>(first(size_), &s, where);
  }
  /// The value of element `i`, by one copy and one wait.
  /// @throws bounds_error if there is none.
  template <class U = T>
  [[nodiscard]] value_type element(count i) const {
    return read_one<U>(first(size_), i, nullptr);
  }
  /// The same, copied on `s`.
  template <class U = T>
  [[nodiscard]] value_type element(count i, const stream_ref& s) const {
    return read_one<U>(first(size_), i, &s);
  }
#endif

 private:
  template <size_t Rank>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr view_type<Rank> fit(const shape<Rank>& s, size_t origin,
                                                                        call_site where) const {
    if (s.size() == 0) return {from_parts{}, data_, s, tag_};
    if (s.reach(-1) > origin) {
      refuse(where, "the view reaches %llu elements before the start of its span", s.reach(-1) - origin);
    }
    if (origin >= size_ || s.reach(1) >= size_ - origin) {
      refuse(where, "the view needs %llu elements, and its span has %llu", origin + s.reach(1) + 1, size_);
    }
    return {from_parts{}, data_ + origin, s, tag_};
  }

  view_tag tag_;
  T* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
