// Arithmetic on sizes. <algorithm> and <numeric> would add more to every file's compile time than these are worth.
#pragma once

#include <cstddef>

namespace hipbuf::detail {

inline constexpr std::size_t kibibyte = 1024;
inline constexpr std::size_t mebibyte = 1024 * kibibyte;

constexpr std::size_t lesser(std::size_t a, std::size_t b) noexcept { return a < b ? a : b; }
constexpr std::size_t greater(std::size_t a, std::size_t b) noexcept { return a < b ? b : a; }
constexpr std::size_t divide_up(std::size_t a, std::size_t b) noexcept { return a / b + (a % b != 0 ? 1 : 0); }
constexpr std::size_t round_up(std::size_t a, std::size_t b) noexcept { return divide_up(a, b) * b; }
constexpr std::size_t magnitude(std::ptrdiff_t a) noexcept { return static_cast<std::size_t>(a < 0 ? -a : a); }
constexpr std::ptrdiff_t as_signed(std::size_t a) noexcept { return static_cast<std::ptrdiff_t>(a); }

constexpr std::size_t common_divisor(std::size_t a, std::size_t b) noexcept {
  return b == 0 ? a : common_divisor(b, a % b);
}

/// Sorts a handful of items by rising key.
template <class T, class Key>
constexpr void sort_few(T* items, std::size_t n, Key key) {
  for (std::size_t i = 1; i < n; ++i) {
    const T item = items[i];
    std::size_t j = i;
    for (; j > 0 && key(item) < key(items[j - 1]); --j) items[j] = items[j - 1];
    items[j] = item;
  }
}

}  // namespace hipbuf::detail
