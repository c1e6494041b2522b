// The copies of a batch that one kernel moves, and which block moves what.
#pragma once

#include <algorithm>
#include <hipbuf/detail/batch/kernel_table.hpp>
#include <hipbuf/detail/batch/own_memory.hpp>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Whether a kernel on that device reaches located memory with no peer access.
inline bool reaches(int device, const access& a) noexcept {
  return a.kind == memory_kind::device ? a.device == device
                                       : a.kind == memory_kind::managed || (a.kind == memory_kind::pinned && a.mapped);
}

template <class Work>
class block_table {
 public:
  void add(const Work& work, unsigned blocks) {
    for (unsigned b = 0; b < blocks; ++b) blocks_.push_back({static_cast<unsigned>(moves_.size()), b});
    moves_.push_back(work);
  }

  /// Moves the lists to a device. Nothing is added afterwards.
  void upload(int device, call_site where) {
    if (moves_.empty()) return;
    const std::size_t move_bytes = moves_.size() * sizeof(Work);
    const std::size_t block_bytes = blocks_.size() * sizeof(batch_block);
    memory_ = allocate_own(memory_kind::device, move_bytes + block_bytes, device, where);
    auto* const table = static_cast<std::byte*>(memory_.get());
    copy_now(table, moves_.data(), move_bytes, hipMemcpyHostToDevice, device, where);
    copy_now(table + move_bytes, blocks_.data(), block_bytes, hipMemcpyHostToDevice, device, where);
    uploaded_ = {reinterpret_cast<const Work*>(table), reinterpret_cast<const batch_block*>(table + move_bytes)};
    uploaded_blocks_ = blocks_.size();
    moves_ = std::vector<Work>();
    blocks_ = std::vector<batch_block>();
  }

  /// What launches read. It is null if there is nothing to move.
  [[nodiscard]] const handle& memory() const noexcept { return memory_; }

  void launch(hipError_t (*kernel)(const batch_work<Work>&, std::size_t, hipStream_t), const stream_info& s,
              call_site where) const {
    // AMD counts threads in 32 bits.
    constexpr std::size_t most = UINT32_MAX / threads_per_block;
    for (std::size_t done = 0; done < uploaded_blocks_; done += most) {
      check_call(kernel({uploaded_.moves, uploaded_.blocks + done}, std::min(most, uploaded_blocks_ - done), s.native),
                 "launching a batch", where);
    }
  }

 private:
  std::vector<Work> moves_;
  std::vector<batch_block> blocks_;
  handle memory_;
  batch_work<Work> uploaded_{};
  std::size_t uploaded_blocks_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
