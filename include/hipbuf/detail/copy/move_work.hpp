// A strided copy as the kernels that need no shared memory take it.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <hipbuf/detail/view/shape.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline constexpr unsigned threads_per_block = 256;
inline constexpr unsigned words_per_thread = 4;

/// Divides numbers below 2^31 by a multiplication and a shift.
struct divisor {
  unsigned value = 1;
  unsigned magic = 0;
  unsigned shift = 0;

  divisor() = default;
  explicit divisor(std::size_t d) noexcept : value(static_cast<unsigned>(d)) {
    if (d > 1) shift = static_cast<unsigned>(std::bit_width(d - 1));
    magic = static_cast<unsigned>((((std::uint64_t{1} << shift) - d) << 32) / d + 1);
  }

  /// Divides `n` in place and gives the remainder.
  HIPBUF_DETAIL_HOST_DEVICE unsigned split(unsigned& n) const noexcept {
    const unsigned quotient = (static_cast<unsigned>(std::uint64_t{n} * magic >> 32) + n) >> shift;
    const unsigned remainder = n - quotient * value;
    n = quotient;
    return remainder;
  }
};

/// A kernel's unit of memory access.
template <std::size_t Bytes>
struct alignas(Bytes) word {
  unsigned parts[Bytes / sizeof(unsigned)];
};
template <>
struct word<1> {
  unsigned char part;
};
template <>
struct word<2> {
  unsigned short part;
};

/// Moves words between two strided arrays. The axes go from the fastest, and their strides are in bytes.
struct move_work {
  struct axis {
    divisor extent;
    std::ptrdiff_t from;
    std::ptrdiff_t to;
  };

  /// A run this long is realigned where it is not made of wide words. It has a thread for each byte at either end.
  static constexpr std::size_t shortest_realigned = 320;
  static constexpr unsigned realigned_per_thread = 2;

  const std::byte* from;
  std::byte* to;
  unsigned word_bytes;
  /// If not 0, each run has that many bytes and lies anywhere. The first axis then counts its words of 16 bytes.
  unsigned realigned_run;
  unsigned rank;
  unsigned count;  ///< Of words.
  axis axes[max_rank + 1];

  [[nodiscard]] unsigned blocks() const noexcept {
    return (count - 1) / (threads_per_block * (realigned_run != 0 ? realigned_per_thread : words_per_thread)) + 1;
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
