// The library's kernels as plain files see them: what each takes, and the table that device-compiled files fill.
#pragma once

#include <atomic>
#include <hipbuf/detail/copy/kernel_registry.hpp>
#include <hipbuf/detail/copy/tile_work.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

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

/// Each entry launches a kernel on a stream of the current device.
struct kernel_table {
  hipError_t (*fill)(const fill_work&, hipStream_t);
  hipError_t (*pack)(const move_work&, hipStream_t);
  hipError_t (*transpose)(const tile_work&, hipStream_t);
  /// Asks whether the others can be called now, on the current device.
  hipError_t (*query_usable)(bool& usable);
  kernel_table* next = nullptr;
};

HIPBUF_DETAIL_SHARED inline constinit std::atomic<kernel_table*> kernel_tables{nullptr};

/// The kernels of some device-compiled file of the program that can be launched now, or null.
inline const kernel_table* library_kernels(call_site where) { return usable_kernels(kernel_tables, where); }

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
