/// @file
/// An array of several axes in host memory.
#pragma once

#include <cstddef>
#include <hipbuf/detail/view/view_base.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// An array of `Rank` axes with signed strides, in host memory that something else owns.
template <class T, std::size_t Rank>
class host_view : public detail::view_base<T, Rank, detail::host_space> {
 public:
  using detail::view_base<T, Rank, detail::host_space>::view_base;

  /// The element at these indices.
  /// @throws bounds_error if there is none.
  template <detail::integer... I>
  constexpr T& operator()(I... indices) const {
    return this->template at<true>(indices...);
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
