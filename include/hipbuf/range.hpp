/// @file
/// What `slice` takes for an axis: `whole`, or a `range`.
#pragma once

#include <hipbuf/detail/base/count.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

namespace detail {

/// Where a `range` starts. The largest 64-bit unsigned value is what `n - 1` gives for an `n` of 0, and stands for -1.
struct range_start {
  template <integer I>
  HIPBUF_DETAIL_HOST_DEVICE constexpr range_start(I n, call_site site = call_site::here())
      : wrapped(sizeof(I) == sizeof(size_t) && !is_negative(n) && static_cast<size_t>(n) == ~size_t{0}),
        value(wrapped ? -1 : signed_count(n, site).value) {}
  template <coordinate I>
  HIPBUF_DETAIL_HOST_DEVICE constexpr range_start(I n) : range_start(+n) {}

  bool wrapped;
  ptrdiff_t value;
};

}  // namespace detail

/// The type of `whole`.
enum class whole_t : unsigned char {};
/// In `slice`, keeps all of an axis.
inline constexpr whole_t whole{};

/// In `slice`, keeps the indices from `begin` up to but not including `end`, `step` apart.
/// A negative step walks down: `range{n - 1, -1, -1}` reverses an axis of extent n, even an unsigned n of 0.
struct range {
  /// @throws bounds_error if `by` is 0.
  HIPBUF_DETAIL_HOST_DEVICE constexpr range(detail::range_start from, detail::signed_count to,
                                            detail::signed_count by = 1, call_site where = call_site::here())
      : begin(from.value), end(to), step(by) {
    if (step == 0) detail::refuse(where, "a range cannot have a step of 0");
    if (step > 0 && from.wrapped) {
      detail::refuse(where, "%llu does not fit in a signed 64-bit stride or bound", ~detail::size_t{0});
    }
  }

  detail::ptrdiff_t begin;  ///< The first index.
  detail::ptrdiff_t end;    ///< The index to stop at, which is left out.
  detail::ptrdiff_t step;   ///< The distance from each index to the next.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
