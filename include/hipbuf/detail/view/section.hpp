// Memory with a shape and no type, which is all that code below the templates sees of a span or view.
#pragma once

#include <cstddef>
#include <hipbuf/detail/view/operand.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The memory of a span or view, with its type erased. It is an array of items: the elements of a view, or all of a
/// span as one item of rank 0.
struct section {
  std::byte* data = nullptr;
  std::size_t item_bytes = 0;
  std::size_t rank = 0;
  const std::size_t* extents = nullptr;
  const std::ptrdiff_t* strides = nullptr;  ///< In items.
  view_tag tag{};
  bool typed_device = false;

  /// The lowest byte of a section that is not empty.
  [[nodiscard]] std::byte* begin() const noexcept { return data - reach(-1); }
  /// One past its highest byte.
  [[nodiscard]] std::byte* end() const noexcept { return data + reach(1) + item_bytes; }

 private:
  [[nodiscard]] std::size_t reach(std::ptrdiff_t sign) const noexcept {
    return item_bytes * detail::reach(extents, strides, rank, sign);
  }
};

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

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
