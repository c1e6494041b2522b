// Erases the types of spans and views, once what the types can check has been checked.
#pragma once

#include <hipbuf/detail/records.hpp>
#include <hipbuf/view.hpp>

namespace hipbuf::detail {

inline std::byte* as_address(const volatile void* p) noexcept { return static_cast<std::byte*>(const_cast<void*>(p)); }

/// The section of a span, or of a view that outlives it.
template <class V>
section section_of(const V& v) noexcept {
  if constexpr (is_view<V>) {
    const auto& s = shape_of(v);
    return {as_address(v.data()), sizeof(*v.data()), V::rank(), s.extents, s.strides, tag_of(v), is_device_typed<V>};
  } else {
    return {as_address(v.data()), v.size_bytes(), 0, nullptr, nullptr, tag_of(v), is_device_typed<V>};
  }
}

template <class V>
consteval size_t rank_of() {
  if constexpr (is_view<V>) {
    return V::rank();
  } else {
    return 1;
  }
}

/// A span as a view of rank 1; a view as it is.
template <class V>
auto as_view(const V& v) {
  if constexpr (is_view<V>) {
    return v;
  } else {
    return v.view(v.size());
  }
}

}  // namespace hipbuf::detail
