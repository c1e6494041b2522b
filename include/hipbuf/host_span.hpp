/// @file
/// Contiguous elements in host memory.
#pragma once

#include <hipbuf/detail/view/span_base.hpp>
#include <hipbuf/host_view.hpp>
#include <span>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Contiguous elements in host memory that something else owns. Unlike a `std::span`, one taken from a pinned owner
/// knows that owner, so that the library can tell when it is gone.
template <class T>
class host_span : public detail::span_base<T, detail::host_space> {
 public:
  using detail::span_base<T, detail::host_space>::span_base;

  /// The first element.
  [[nodiscard]] constexpr T* begin() const noexcept { return this->data(); }
  /// One past the last element.
  [[nodiscard]] constexpr T* end() const noexcept { return this->data() + this->size(); }

  /// Element `i`.
  /// @throws bounds_error if there is none.
  template <detail::integer I>
  constexpr T& operator[](I i) const {
    detail::check_current(tag_of(*this));
    detail::check_index(i, this->size());
    return this->data()[i];
  }
};

/// Deduces the element type from a raw pointer.
template <class T, detail::integer I>
host_span(T*, I) -> host_span<T>;

}  // namespace hipbuf::inline HIPBUF_RELEASE

/// @cond
template <class T>
inline constexpr bool std::ranges::enable_borrowed_range<hipbuf::host_span<T>> = true;
/// @endcond
