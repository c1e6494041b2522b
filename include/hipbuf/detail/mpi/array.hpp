// An array that takes part in an exchange, as a value with no type.
#pragma once

#include <hipbuf/detail/batch/number_type.hpp>
#include <hipbuf/detail/memory/locate.hpp>
#include <hipbuf/detail/mpi/boxes.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging {

/// With the size, this is all that ranks can compare of a type.
enum class element_kind : std::uint8_t { other, signed_integer, unsigned_integer, floating, complex };

template <class T>
consteval element_kind element_kind_of() {
  constexpr number_type number = number_type_of<T>();
  if (number.bytes == 0) return element_kind::other;
  if (number.bytes != sizeof(T)) return number.floating ? element_kind::complex : element_kind::other;
  if (number.floating) return element_kind::floating;
  return std::is_signed_v<T> ? element_kind::signed_integer : element_kind::unsigned_integer;
}

/// All that its copies depend on, but for its owner.
struct array_layout {
  std::byte* data = nullptr;
  std::size_t element = 1;
  std::size_t axes = 1;
  std::array<std::size_t, max_rank> extents{};
  std::array<std::ptrdiff_t, max_rank> strides{};
  element_kind kind = element_kind::other;
  bool typed_device = false;
  bool written = false;
  // Filled in by `find_owner`.
  memory_kind place = memory_kind::pageable;
  bool mapped = false;
  int device = -1;

  friend bool operator==(const array_layout&, const array_layout&) = default;
};

struct array : array_layout {
  view_tag tag;

  array() = default;
  /// A section of rank 0 is one element.
  array(const section& s, element_kind of, bool is_written) noexcept
      : array_layout{s.data,
                     s.item_bytes,
                     std::max<std::size_t>(s.rank, 1),
                     {s.data != nullptr ? 1U : 0U},
                     {1},
                     of,
                     s.typed_device,
                     is_written},
        tag(s.tag) {
    std::copy_n(s.extents, s.rank, extents.data());
    std::copy_n(s.strides, s.rank, strides.data());
  }

  [[nodiscard]] section memory() const noexcept {
    return {data, element, axes, extents.data(), strides.data(), tag, typed_device};
  }

  [[nodiscard]] std::size_t bytes() const noexcept {
    std::size_t product = element;
    for (std::size_t i = 0; i < axes; ++i) product *= extents[i];
    return product;
  }

  [[nodiscard]] number_type number() const noexcept {
    const auto each = static_cast<unsigned>(kind == element_kind::complex ? element / 2 : element);
    return kind == element_kind::other ? number_type{} : number_type{each, kind >= element_kind::floating};
  }

  [[nodiscard]] std::string type_text() const {
    constexpr const char* names[] = {"other", "integer", "unsigned", "real", "complex"};
    return format("%s(%zu)", names[static_cast<int>(kind)], element);
  }

  /// For one that is not empty. A raw pointer gets the tag of the buffer that it is in.
  void find_owner(const char* name, int likely_device, call_site where) {
    access a{memory(), written};
    locate(a, name, likely_device, where);
    place = a.kind;
    mapped = a.mapped;
    device = a.device;
    if (a.record != nullptr && !a.partly_pinned) tag = {a.record, a.generation};
  }

  void narrow(std::size_t axis, std::size_t first, std::size_t extent) noexcept {
    data += as_signed(first * element) * strides[axis];
    extents[axis] = extent;
  }

  [[nodiscard]] array part(const region& cells) const noexcept {
    array a = *this;
    for (std::size_t i = 0; i < axes; ++i)
      a.narrow(i, static_cast<std::size_t>(cells.first[i]), static_cast<std::size_t>(cells.extents[i]));
    return a;
  }

  /// The same elements with no axes of extent 1, and the others in the order of a message: from the slowest.
  [[nodiscard]] array in_message_order(order fastest) const noexcept {
    array a = *this;
    a.extents = {1};
    a.axes = 0;
    for (std::size_t i = 0; i < axes; ++i) {
      const std::size_t axis = fastest == order::row_major ? i : axes - 1 - i;
      if (extents[axis] == 1) continue;
      a.extents[a.axes] = extents[axis];
      a.strides[a.axes++] = strides[axis];
    }
    a.axes = std::max<std::size_t>(a.axes, 1);
    return a;
  }

  /// As many elements, packed in row-major order from an offset into `buffer` on.
  [[nodiscard]] array packed_in(const section& buffer, std::size_t offset) const noexcept {
    array a = *this;
    a.data = buffer.data + offset;
    a.tag = buffer.tag;
    a.typed_device = buffer.typed_device;
    for (std::size_t i = axes, stride = 1; i-- != 0; stride *= extents[i]) a.strides[i] = as_signed(stride);
    return a;
  }
};

template <operand X>
array array_of(X& x, bool written) {
  const auto view = as_view(view_of(x));
  return {section_of(view), element_kind_of<typename view_type_of<X>::value_type>(), written};
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::messaging
