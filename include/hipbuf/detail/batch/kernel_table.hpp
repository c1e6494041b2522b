// The kernels of batches, gathers and scatters as plain files see them.
#pragma once

#include <hipbuf/detail/copy/kernel_table.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// One block of a batch's launch.
struct batch_block {
  unsigned move;   ///< The index of its work.
  unsigned block;  ///< Its place among the blocks of that.
};

/// Both lists are in device memory.
template <class Work>
struct batch_work {
  const Work* moves;
  const batch_block* blocks;
};

/// What a gather or scatter with a bad index tells the host of itself.
struct faulty_call {
  const char* name;
  const char* file;
  unsigned line;
  std::size_t values;
};

/// In device memory, since atomics on the host's are not portable. All bits are set while there is no fault.
struct fault_claim {
  static constexpr unsigned index_bits = 22;

  unsigned long long call;  ///< The number of the first call that had one.
  /// A position, above a third of the bits of the index there. The least of each are those of one position.
  unsigned long long least[3];
};

/// In pinned memory, where the host looks after each wait.
struct fault_notice {
  faulty_call call;
  bool negative_possible;
  unsigned raised;
  unsigned* any_raised;  ///< Set after `raised`. The device's notices share it, so that a wait looks at one word.
};

struct index_work {
  std::byte* values;
  const std::byte* indices;
  std::byte* packed;
  std::size_t first;  ///< The position of the first of `indices` in the whole call.
  unsigned count;     ///< Of words of `packed`.
  divisor words;      ///< In an element.
  unsigned word_bytes;
  unsigned index_bytes;
  bool is_signed;
  bool scatters;
  bool floating;  ///< For a scatter that adds, whose words are numbers.
  bool local;     ///< The values are in this device's own memory.
  faulty_call call;
  unsigned long long number;
  fault_claim* claim;
  fault_notice* notice;
  unsigned pass = 0;   ///< Of a scatter of elements of several words.
  unsigned group = 1;  ///< The threads that share each element in that pass: a power of two.
};
static_assert(sizeof(index_work) <= 128, "nvcc reads a larger parameter in a way that slows a gather by a seventh");

/// An element of this many bytes holds an aligned word of four, wherever it lies.
inline constexpr unsigned holds_aligned_word = 7;

/// Each entry launches a kernel on a stream of the current device.
struct batch_kernels {
  hipError_t (*pack)(const batch_work<move_work>&, std::size_t blocks, hipStream_t);
  hipError_t (*transpose)(const batch_work<tile_work>&, std::size_t blocks, hipStream_t);
  hipError_t (*index)(const index_work&, hipStream_t);
  hipError_t (*scatter_pass)(const index_work&, hipStream_t);
  hipError_t (*scatter_add)(const index_work&, hipStream_t);
  hipError_t (*query_usable)(bool& usable);
  batch_kernels* next = nullptr;
};

HIPBUF_DETAIL_SHARED inline constinit std::atomic<batch_kernels*> batch_kernel_tables{nullptr};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
