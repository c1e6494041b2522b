// The numbers that elements are made of, for work that adds them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hipbuf/detail/base/traits.hpp>
#include <type_traits>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Integers wrap, so their sign makes no difference.
struct number_type {
  unsigned bytes = 0;  ///< 0 for elements that cannot be added.
  bool floating = false;
};

/// A complex number counts as its two parts.
template <class T>
consteval number_type number_type_of() {
  if constexpr (same<T, float> || same<T, double> || (std::is_integral_v<T> && !same<T, bool> && sizeof(T) <= 8)) {
    return {sizeof(T), std::is_floating_point_v<T>};
  } else if constexpr (requires(const T& z) { z.imag(), typename T::value_type(); }) {
    return sizeof(T) == 2 * sizeof(typename T::value_type) ? number_type_of<typename T::value_type>() : number_type{};
  } else {
    return {};
  }
}

template <class Number>
void add_as(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  for (std::size_t at = 0; at < bytes; at += sizeof(Number)) {
    Number terms[2];
    std::memcpy(&terms[0], to + at, sizeof(Number));
    std::memcpy(&terms[1], from + at, sizeof(Number));
    terms[0] = static_cast<Number>(terms[0] + terms[1]);
    std::memcpy(to + at, &terms[0], sizeof(Number));
  }
}

inline void add_on_host(std::byte* to, const std::byte* from, std::size_t bytes, number_type type) noexcept {
  if (type.floating) return (type.bytes == 4 ? add_as<float> : add_as<double>)(to, from, bytes);
  if (type.bytes >= 4) return (type.bytes == 4 ? add_as<std::uint32_t> : add_as<std::uint64_t>)(to, from, bytes);
  (type.bytes == 1 ? add_as<std::uint8_t> : add_as<std::uint16_t>)(to, from, bytes);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
