// The library's kernels as plain files see them: what each takes, and the table that device-compiled files fill.
#pragma once

#include <atomic>
#include <bit>
#include <hipbuf/detail/copy/kernel_registry.hpp>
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

/// Repeats a pattern of whole 16-byte words, with single bytes before and after the aligned part.
struct fill_work {
  static constexpr std::size_t max_period = 32;

  word<16> pattern[max_period];  ///< Starts at the phase of `body`.
  std::byte* body;
  std::size_t words;
  unsigned period;  ///< In words.
  unsigned head;
  unsigned tail;
};

/// Moves words between two strided arrays. The axes go from the fastest, and their strides are in bytes.
struct move_work {
  struct axis {
    divisor extent;
    std::ptrdiff_t from;
    std::ptrdiff_t to;
  };

  const std::byte* from;
  std::byte* to;
  unsigned word_bytes;
  unsigned rank;
  unsigned count;  ///< Of words or, in a transpose, of tiles.
  /// In a transpose the first two axes count tiles, the destination's fastest first, and this is their extents in
  /// words.
  unsigned sides[2];
  axis axes[max_rank + 1];
};

/// The side of a transpose's square tiles, in words.
constexpr unsigned tile_side(std::size_t word_bytes) noexcept { return word_bytes <= 8 ? 64 : 32; }

/// Each entry launches a kernel on a stream of the current device.
struct kernel_table {
  hipError_t (*fill)(const fill_work&, hipStream_t);
  hipError_t (*pack)(const move_work&, hipStream_t);
  hipError_t (*transpose)(const move_work&, hipStream_t);
  /// Asks whether the others can be called now, on the current device.
  hipError_t (*query_usable)(bool& usable);
  kernel_table* next = nullptr;
};

HIPBUF_DETAIL_SHARED inline constinit std::atomic<kernel_table*> kernel_tables{nullptr};

/// The kernels of some device-compiled file of the program that can be launched now, or null.
inline const kernel_table* library_kernels(call_site where) { return usable_kernels(kernel_tables, where); }

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
