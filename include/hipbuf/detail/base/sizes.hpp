// Arithmetic on sizes.
#pragma once

#include <cstddef>
#include <hipbuf/detail/base/release.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline constexpr std::size_t kibibyte = 1024;
inline constexpr std::size_t mebibyte = 1024 * kibibyte;

constexpr std::size_t divide_up(std::size_t a, std::size_t b) noexcept { return a / b + (a % b != 0 ? 1 : 0); }
constexpr std::size_t round_up(std::size_t a, std::size_t b) noexcept { return divide_up(a, b) * b; }
constexpr std::size_t magnitude(std::ptrdiff_t a) noexcept { return static_cast<std::size_t>(a < 0 ? -a : a); }
constexpr std::ptrdiff_t as_signed(std::size_t a) noexcept { return static_cast<std::ptrdiff_t>(a); }

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
