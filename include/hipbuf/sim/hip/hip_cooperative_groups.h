// Cooperative groups within a block. There is no group of the grid, whose blocks run one after another.
#pragma once

#include "hip_runtime.h"

namespace cooperative_groups {
inline namespace HIPBUF_RELEASE {

/// The whole block, or a tile of it that lies in one warp.
class thread_group {
 public:
  [[nodiscard]] unsigned size() const { return tile_ != 0 ? tile_ : blockDim.x * blockDim.y * blockDim.z; }
  [[nodiscard]] unsigned num_threads() const { return size(); }
  [[nodiscard]] unsigned thread_rank() const { return rank_in_block() % size(); }
  void sync() const { tile_ == 0 ? __syncthreads() : __syncwarp(lanes()); }

 protected:
  explicit thread_group(unsigned tile) : tile_(tile) {}

  static unsigned rank_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
  [[nodiscard]] unsigned first_lane() const { return __lane_id() - thread_rank(); }
  [[nodiscard]] unsigned long long lanes() const { return ~0ULL >> (warpSize - tile_) << first_lane(); }

 private:
  friend thread_group tiled_partition(const thread_group& parent, unsigned size);

  unsigned tile_;  ///< 0 for the block.
};

class thread_block : public thread_group {
 public:
  thread_block() : thread_group(0) {}

  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
};

template <unsigned Size, class Parent = void>
class thread_block_tile : public thread_group {
  static_assert(Size != 0 && warpSize % Size == 0, "the size of a tile is a power of two, up to that of a warp");

 public:
  explicit thread_block_tile(const thread_group& parent)
      : thread_group(Size), rank_(parent.thread_rank() / Size), count_((parent.size() + Size - 1) / Size) {}

  template <class Other>
  thread_block_tile(const thread_block_tile<Size, Other>& other)
      : thread_group(Size), rank_(other.meta_group_rank()), count_(other.meta_group_size()) {}

  [[nodiscard]] unsigned meta_group_rank() const { return rank_; }
  [[nodiscard]] unsigned meta_group_size() const { return count_; }

  template <class T>
  T shfl(T value, int rank) const {
    return __shfl_sync(lanes(), value, rank, Size);
  }
  template <class T>
  T shfl_up(T value, unsigned delta) const {
    return __shfl_up_sync(lanes(), value, delta, Size);
  }
  template <class T>
  T shfl_down(T value, unsigned delta) const {
    return __shfl_down_sync(lanes(), value, delta, Size);
  }
  template <class T>
  T shfl_xor(T value, unsigned mask) const {
    return __shfl_xor_sync(lanes(), value, static_cast<int>(mask), Size);
  }

  [[nodiscard]] unsigned long long ballot(int predicate) const {
    return __ballot_sync(lanes(), predicate) >> first_lane();
  }
  [[nodiscard]] int any(int predicate) const { return __any_sync(lanes(), predicate); }
  [[nodiscard]] int all(int predicate) const { return __all_sync(lanes(), predicate); }

 private:
  unsigned rank_;
  unsigned count_;
};

inline thread_block this_thread_block() { return {}; }

template <unsigned Size, class Parent>
thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<Size, Parent>(parent);
}

inline thread_group tiled_partition(const thread_group& /*parent*/, unsigned size) {
  hipbuf::sim::detail::require(size != 0 && warpSize % size == 0, hipErrorLaunchFailure,
                               "the size of a tile is a power of two, up to that of a warp");
  return thread_group(size);
}

inline void sync(const thread_group& group) { group.sync(); }

}  // namespace HIPBUF_RELEASE
}  // namespace cooperative_groups
