// A device array whose element type and rank are known only at run time, as Fortran's descriptors give them.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <hipbuf/hipbuf.hpp>
#include <hipbuf/interop/fortran.hpp>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

/// How a call is ordered: on a stream or after all work, and whether it waits.
struct ordering {
  std::optional<hipbuf::stream_ref> stream;
  bool async = false;
};

class array {
 public:
  /// An array of elements like `mold`: from the pool if there is a stream, else from hipMalloc.
  array(std::span<const std::int64_t> shape, const CFI_cdesc_t& mold, const ordering& order)
      : type_(mold.type), element_size_(mold.elem_len), shape_(shape.begin(), shape.end()) {
    if (shape.size() > max_rank) throw std::invalid_argument("an array has at most 15 dimensions");
    std::size_t bytes = 0;
    with_element([&]<class T>(T) { bytes = sizeof(T); });
    for (const std::int64_t extent : shape) {
      if (extent < 0) throw std::invalid_argument("an extent of " + std::to_string(extent) + " is negative");
      if (__builtin_mul_overflow(bytes, extent, &bytes)) throw std::invalid_argument("the size of the shape overflows");
    }
    memory_ = order.stream ? buffer(bytes, *order.stream) : buffer(bytes);
  }

  [[nodiscard]] void* data() { return memory_.data(); }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  void used_on(hipbuf::stream_ref s) { memory_.used_on(s); }

  /// Throws unless `other` has elements of this array's type and kind.
  void require_type_of(const CFI_cdesc_t& other) const {
    if (other.type != type_ || other.elem_len != element_size_) {
      throw std::invalid_argument("the argument is not of the type and kind that the device array was allocated with");
    }
  }

  // In these three, a null `section` stands for the whole array.

  void copy_from(const CFI_cdesc_t& host, const CFI_cdesc_t* section, const ordering& order) {
    require_type_of(host);
    with_element([&]<class T>(T) { move(hipbuf::from_fortran<host_view<const T>>(host), view<T>(section), order); });
  }

  void copy_to(const CFI_cdesc_t& host, const CFI_cdesc_t* section, const ordering& order) {
    require_type_of(host);
    with_element([&]<class T>(T) { move(view<T>(section), hipbuf::from_fortran<host_view<T>>(host), order); });
  }

  void fill(const CFI_cdesc_t& scalar, const CFI_cdesc_t* section, const ordering& order) {
    require_type_of(scalar);
    if (scalar.rank != 0) throw std::invalid_argument("the value to fill with must be a scalar");
    with_element([&]<class T>(T value) {
      std::memcpy(&value, scalar.base_addr, sizeof value);
      if (!order.stream) return hipbuf::fill(view<T>(section), value);
      if (!order.async) return hipbuf::fill(view<T>(section), value, *order.stream);
      hipbuf::fill_async(view<T>(section), value, *order.stream);
    });
  }

 private:
  // Views of the highest rank serve every rank: the copy engine drops the axes of extent 1.
  static constexpr std::size_t max_rank = 15;
  using buffer = hipbuf::device_buffer<std::byte>;
  template <class T>
  using host_view = hipbuf::host_view<T, max_rank>;
  template <class T>
  using device_view = hipbuf::device_view<T, max_rank>;

  // To move elements, only their size matters.
  template <class Action>
  void with_element(Action action) const {
    const auto any_of = [&]<std::size_t... Size>(std::index_sequence<Size...>) {
      return ((element_size_ == Size && (action(std::array<std::byte, Size>{}), true)) || ...);
    };
    if (!any_of(std::index_sequence<1, 2, 4, 8, 16, 32>{})) {
      throw std::invalid_argument("no real, complex, integer or logical has " + std::to_string(element_size_) +
                                  " bytes");
    }
  }

  // As Fortran writes a shape, without the trailing extents of 1.
  static std::string shape_text(const auto& v) {
    std::size_t rank = max_rank;
    while (rank > 1 && v.extent(rank - 1) == 1) --rank;
    std::string text = "[" + std::to_string(v.extent(0));
    for (std::size_t axis = 1; axis < rank; ++axis) text += ", " + std::to_string(v.extent(axis));
    return text + "]";
  }

  static void move(const auto& from, const auto& to, const ordering& order) {
    for (std::size_t axis = 0; axis < max_rank; ++axis) {
      if (from.extent(axis) == to.extent(axis)) continue;
      throw std::invalid_argument("cannot copy an array of shape " + shape_text(from) + " to one of " + shape_text(to));
    }
    if (!order.stream) return hipbuf::copy(from, to);
    if (!order.async) return hipbuf::copy(from, to, *order.stream);
    hipbuf::copy_async(from, to, *order.stream);
  }

  template <class T>
  device_view<T> view(const CFI_cdesc_t* section) {
    return view<T>(section, std::make_index_sequence<max_rank>{});
  }

  // A section is cut from the buffer again, which checks its bounds and lets the pool follow it to other streams.
  template <class T, std::size_t... Axis>
  device_view<T> view(const CFI_cdesc_t* section, std::index_sequence<Axis...>) {
    const hipbuf::device_span<T> all = memory_.as<T>();
    if (section == nullptr) return all.view(hipbuf::column_major, (Axis < shape_.size() ? shape_[Axis] : 1)...);

    require_type_of(*section);
    const auto part = hipbuf::from_fortran<device_view<T>>(*section);
    if (part.empty()) return part;
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(part.data()) - reinterpret_cast<std::uintptr_t>(data());
    if (offset >= all.size_bytes()) throw std::invalid_argument("the section is not of a pointer to this device array");
    return all.view({part.extent(Axis)...}, {part.stride(Axis)...}, offset / sizeof(T));
  }

  CFI_type_t type_;
  std::size_t element_size_;
  std::vector<std::int64_t> shape_;
  buffer memory_;
};
