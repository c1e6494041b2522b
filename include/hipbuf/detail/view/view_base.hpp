// The members that device_view and host_view share.
#pragma once

#include <hipbuf/detail/view/shape.hpp>
#include <hipbuf/detail/view/space.hpp>
#include <hipbuf/detail/view/tag.hpp>
#include <hipbuf/range.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

template <class S>
concept slicer = subscript<S> || same<S, whole_t> || same<S, range>;

/// Anything with the interface of a strided std::mdspan.
template <class M>
concept mdspan_like = requires(const M& m) {
  typename M::element_type;
  M::rank();
  m.data_handle();
  m.extent(0);
  m.stride(0);
};

/// The members that device_view and host_view share.
template <class T, size_t Rank, class Space>
class view_base {
  template <size_t R>
  using view_type = typename Space::template view<T, R>;
  static constexpr size_t slots = shape<Rank>::slots;

 public:
  using element_type = T;                         ///< `T`, with its const.
  using value_type = typename like<T, T>::plain;  ///< `T` without const.

  /// An empty view.
  constexpr view_base() noexcept = default;

  /// A packed array at a raw pointer. If it is in a buffer, each call finds that buffer by its address.
  /// @throws bounds_error if an extent is negative, the size overflows, or there are elements and `data` is null.
  template <integer... I>
    requires(1 + sizeof...(I) == Rank)
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(T* data, order layout, count n, I... rest)
      : view_base(data, shape<Rank>::packed(layout, {n, count(rest, n.where)...}, sizeof(T), n.where), n.where) {}
  /// The same in row-major order.
  template <integer... I>
    requires(1 + sizeof...(I) == Rank)
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(T* data, count n, I... rest)
      : view_base(data, order::row_major, n, rest...) {}
  /// The one element at a raw pointer.
  HIPBUF_DETAIL_HOST_DEVICE constexpr explicit view_base(T* data, call_site where = call_site::here())
    requires(Rank == 0)
      : view_base(data, shape<Rank>{}, where) {}
  /// An array with explicit strides, in elements, whose index (0, 0, ...) is at a raw pointer.
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(T* data, const count (&extents)[slots],
                                                const signed_count (&strides)[slots],
                                                call_site where = call_site::here())
      : view_base(data, shape<Rank>::strided(extents, strides, sizeof(T), where), where) {}
  /// The same with the extents and strides in arrays of integers, such as `std::array`.
  template <class Extents, class Strides>
    requires requires(const Extents& e, const Strides& s) { count(e[0]), signed_count(s[0]); }
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(T* data, const Extents& extents, const Strides& strides,
                                                call_site where = call_site::here())
      : view_base(data, shape<Rank>::strided(extents, strides, sizeof(T), where), where) {
    static_assert(sizeof extents == slots * sizeof extents[0] && sizeof strides == slots * sizeof strides[0],
                  "hipbuf: extents and strides are fixed-size arrays with one entry for each axis");
  }

#ifndef HIPBUF_DETAIL_FREESTANDING
  /// The elements of a `std::mdspan`, or of anything with its interface, which the caller knows to be in this
  /// kind of memory.
  /// @throws bounds_error if its layout has no strides.
  template <mdspan_like M>
    requires(M::rank() == Rank && adds_const<typename M::element_type, T>)
  explicit view_base(const M& m, call_site where = call_site::here()) {
    size_t extents[slots] = {};
    ptrdiff_t strides[slots] = {};
    if constexpr (requires { m.is_strided(); }) {
      if (!m.is_strided()) refuse(where, "the layout of the mdspan is not strided");
    }
    if constexpr (Rank != 0) {  // the standard's layouts of rank 0 have no `stride`
      for (size_t i = 0; i != Rank; ++i) {
        extents[i] = count(m.extent(i), where);
        strides[i] = signed_count(m.stride(i), where);
      }
    }
    *this = view_base(m.data_handle(), extents, strides, where);
  }
#endif

  /// A view of const elements from one of mutable elements.
  template <adds_const<T> U>
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(const view_base<U, Rank, Space>& other) noexcept
      : tag_(tag_of(other)), data_(other.data()), shape_(shape_of(other)) {}

  /// @cond
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(from_parts, T* data, const shape<Rank>& s, view_tag tag) noexcept
      : tag_(tag), data_(data), shape_(s) {}
  HIPBUF_DETAIL_HOST_DEVICE friend constexpr view_tag tag_of(const view_base& v) noexcept { return v.tag_; }
  HIPBUF_DETAIL_HOST_DEVICE friend constexpr const shape<Rank>& shape_of(const view_base& v) noexcept {
    return v.shape_;
  }
  /// @endcond

  /// The number of axes.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE static constexpr size_t rank() noexcept { return Rank; }
  /// The address of the element at index (0, 0, ...), which under a negative stride is not the lowest.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr T* data() const noexcept { return data_; }
  /// The number of elements.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t size() const noexcept {
    return Rank == 0 && data_ == nullptr ? 0 : shape_.size();
  }
  /// The number of bytes in the elements, not counting gaps.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t size_bytes() const noexcept { return size() * sizeof(T); }
  /// Whether there are no elements.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr bool empty() const noexcept { return size() == 0; }

  /// The number of indices along `axis`.
  /// @throws bounds_error if there is no such axis.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t extent(count axis) const {
    return shape_.extents[checked_axis(axis)];
  }
  /// The distance in elements between neighbours along `axis`.
  /// @throws bounds_error if there is no such axis.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr ptrdiff_t stride(count axis) const {
    return shape_.strides[checked_axis(axis)];
  }

  /// Whether the elements are packed with no gaps, in that order.
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr bool is_contiguous(order layout = order::row_major) const {
    const auto packed = shape<Rank>::packed(layout, shape_.extents, sizeof(T), {});
    for (size_t i = 0; i != Rank; ++i) {
      if (shape_.extents[i] != 1 && shape_.strides[i] != packed.strides[i]) return empty();
    }
    return true;
  }

  /// A section. Each axis gets `whole`, a `range`, or one index, which drops the axis.
  /// @throws bounds_error if an index or range does not lie inside its axis.
  template <slicer... S>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto slice(S... slicers) const {
    static_assert(sizeof...(S) == Rank, "hipbuf: slice takes one argument for each axis");
    constexpr size_t kept = (size_t{0} + ... + (subscript<S> ? 0 : 1));
    cursor<kept> c;
    (cut(c, slicers), ...);
    return view_type<kept>(from_parts{}, c.result.size() == 0 ? data_ : data_ + c.offset, c.result, tag_);
  }

  /// The same elements with the axes reordered: axis i of the result is axis `axes[i]` of this view.
  /// @throws bounds_error unless each axis is named once.
  template <integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr view_type<Rank> permute(count axis, I... rest) const {
    static_assert(1 + sizeof...(I) == Rank, "hipbuf: permute takes one argument for each axis");
    const size_t axes[] = {checked_axis(axis), checked_axis({rest, axis.where})...};
    shape<Rank> result;
    unsigned seen = 0;
    for (size_t i = 0; i != Rank; ++i) {
      if ((seen >> axes[i] & 1U) != 0) refuse(axis.where, "permute names axis %llu twice", axes[i]);
      seen |= 1U << axes[i];
      result.extents[i] = shape_.extents[axes[i]];
      result.strides[i] = shape_.strides[axes[i]];
    }
    return {from_parts{}, data_, result, tag_};
  }

  /// The same elements with other extents, both shapes being packed in that order.
  /// @throws bounds_error if this view is not contiguous in that order, or the sizes differ.
  template <integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto reshape(order layout, count n, I... rest) const {
    if (!is_contiguous(layout)) refuse(n.where, "only a view that is contiguous in the given order can be reshaped");
    const auto result = shape<1 + sizeof...(I)>::packed(layout, {n, count(rest, n.where)...}, sizeof(T), n.where);
    if (result.size() != size()) refuse(n.where, "reshape of %llu elements into %llu", size(), result.size());
    return view_type<1 + sizeof...(I)>(from_parts{}, data_, result, tag_);
  }
  /// The same in row-major order.
  template <integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr auto reshape(count n, I... rest) const {
    return reshape(order::row_major, n, rest...);
  }

#ifndef HIPBUF_DETAIL_FREESTANDING
  /// The elements in a new `std::vector`, in row-major order, copied as by `copy`. It needs copy.hpp.
  template <class U = T>
  [[nodiscard]] auto to_host(call_site where = call_site::here()) const {
    return read_all<U>(view_type<Rank>(from_parts{}, data_, shape_, tag_), nullptr, where);
  }
  /// The same, copied on `s`.
  template <class U = T>
  [[nodiscard]] auto to_host(const stream_ref& s, call_site where = call_site::here()) const {
    return read_all<U>(view_type<Rank>(from_parts{}, data_, shape_, tag_), &s, where);
  }
#endif

 protected:
  /// @cond
  template <bool Checked, size_t UnitAxis = Rank, integer... I>
  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr T& at(I... indices) const {
    static_assert(sizeof...(I) == Rank, "hipbuf: a view takes one index for each axis");
    if constexpr (Checked && Rank == 0) {
      if (empty()) refuse({}, "the view of rank 0 is empty");
    }
    if constexpr (Checked) check_current(tag_);
    [[maybe_unused]] size_t axis = 0;
    if constexpr (Checked) (check_index(indices, shape_.extents[axis++]), ...);
    axis = 0;
    ptrdiff_t offset = 0;
    ((offset += static_cast<ptrdiff_t>(indices) * (axis == UnitAxis ? 1 : shape_.strides[axis]), ++axis), ...);
    return data_[offset];
  }
  /// @endcond

 private:
  HIPBUF_DETAIL_HOST_DEVICE constexpr view_base(T* data, const shape<Rank>& s, call_site where)
      : data_(data), shape_(s) {
    if (data == nullptr && s.size() != 0) refuse(where, "a view of %llu elements at a null pointer", s.size());
  }

  HIPBUF_DETAIL_HOST_DEVICE static constexpr size_t checked_axis(count axis) {
    if (axis + 1 > Rank || axis > max_rank) refuse(axis.where, "a view of rank %llu has no axis %llu", Rank, axis);
    return axis;
  }

  /// A slice in the making.
  template <size_t Kept>
  struct cursor {
    shape<Kept> result;
    ptrdiff_t offset = 0;
    size_t from = 0;
    size_t to = 0;
  };

  template <size_t Kept, slicer S>
  HIPBUF_DETAIL_HOST_DEVICE constexpr void cut(cursor<Kept>& c, S s) const {
    size_t n = shape_.extents[c.from];
    ptrdiff_t stride = shape_.strides[c.from++];
    if constexpr (subscript<S>) {
      check_index(+s, n);
      c.offset += static_cast<ptrdiff_t>(+s) * stride;
    } else {
      if constexpr (same<S, range>) {
        const bool up = s.step > 0;
        constexpr ptrdiff_t wrapped = 0xFFFFFFFF;  // 0 - 1 in 32 unsigned bits, on an axis that has no such index
        if (!up && n <= size_t{wrapped} && s.begin == wrapped) s.begin = -1;
        const ptrdiff_t low = up ? s.begin : s.end;
        const ptrdiff_t high = up ? s.end : s.begin;
        if (s.step == 0 || low > high || low < (up ? 0 : -1) || high > static_cast<ptrdiff_t>(n) - (up ? 0 : 1)) {
          refuse({}, "the range from %lld to %lld runs against its step or outside an extent of %llu",
                 static_cast<size_t>(s.begin), static_cast<size_t>(s.end), n);
        }
        n = low == high ? 0 : static_cast<size_t>((high - low - 1) / (up ? s.step : -s.step) + 1);
        if (n > 0) c.offset += s.begin * stride;
        if (n > 1) stride *= s.step;
      }
      c.result.extents[c.to] = n;
      c.result.strides[c.to++] = stride;
    }
  }

  view_tag tag_;
  T* data_ = nullptr;
  shape<Rank> shape_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
