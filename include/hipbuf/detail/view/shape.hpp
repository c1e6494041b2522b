// The extents and strides of a view, and their checks against overflow.
#pragma once

#include <hipbuf/detail/base/count.hpp>
#include <hipbuf/order.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline constexpr size_t max_rank = 15;

/// How many elements a shape that is not empty reaches above its origin (`sign` 1) or below it (-1).
HIPBUF_DETAIL_HOST_DEVICE constexpr size_t reach(const size_t* extents, const ptrdiff_t* strides, size_t rank,
                                                 ptrdiff_t sign) noexcept {
  size_t sum = 0;
  for (size_t i = 0; i != rank; ++i) {
    if (strides[i] * sign > 0) sum += static_cast<size_t>(strides[i] * sign) * (extents[i] - 1);
  }
  return sum;
}

/// Refuses an axis that a view's type says is the fastest, if it is not.
HIPBUF_DETAIL_HOST_DEVICE constexpr void require_unit_stride(size_t axis, size_t extent, ptrdiff_t stride,
                                                             call_site where) {
  if (extent < 2 || stride == 1) return;
  refuse(where, "axis %llu of the view has stride %lld, where a row_major or column_major device_view needs 1", axis,
         static_cast<size_t>(stride));
}

/// The extents and strides of a view, in elements.
template <size_t Rank>
struct shape {
  static_assert(Rank <= max_rank, "hipbuf: a view has at most 15 axes");
  static constexpr size_t slots = Rank == 0 ? 1 : Rank;

  size_t extents[slots] = {};
  ptrdiff_t strides[slots] = {};

  HIPBUF_DETAIL_HOST_DEVICE static constexpr shape packed(order layout, const size_t (&sizes)[slots], size_t element,
                                                          call_site where) {
    shape result;
    size_t stride = 1;
    for (size_t i = 0; i != Rank; ++i) {
      const size_t axis = layout == order::column_major ? i : Rank - 1 - i;
      result.extents[axis] = sizes[axis];
      result.strides[axis] = static_cast<ptrdiff_t>(stride);
      if (sizes[axis] > max_bytes / element / stride) {
        refuse(where, "the shape overflows at extent %llu of axis %llu", sizes[axis], axis);
      }
      if (sizes[axis] != 0) stride *= sizes[axis];
    }
    return result;
  }

  template <class Extents, class Strides>
  HIPBUF_DETAIL_HOST_DEVICE static constexpr shape strided(const Extents& sizes, const Strides& steps, size_t element,
                                                           call_site where) {
    size_t checked[slots] = {};
    for (size_t i = 0; i != Rank; ++i) checked[i] = count(+sizes[i], where);
    shape result = packed(order::row_major, checked, element, where);
    size_t room = max_bytes / element - 1;
    for (size_t i = 0; i != Rank; ++i) {
      const ptrdiff_t stride = result.strides[i] = signed_count(+steps[i], where);
      const auto magnitude = static_cast<size_t>(stride < 0 ? -stride : stride);
      if (checked[i] < 2) continue;
      if (magnitude > room / (checked[i] - 1)) {
        refuse(where, "the shape overflows at stride %lld of axis %llu", static_cast<size_t>(stride), i);
      }
      room -= magnitude * (checked[i] - 1);
    }
    return result;
  }

  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t size() const noexcept {
    size_t product = 1;
    for (size_t i = 0; i != Rank; ++i) product *= extents[i];
    return product;
  }

  [[nodiscard]] HIPBUF_DETAIL_HOST_DEVICE constexpr size_t reach(ptrdiff_t sign) const noexcept {
    return detail::reach(extents, strides, Rank, sign);
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
