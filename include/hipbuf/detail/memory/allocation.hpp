// The record of an allocation, to which every span and view of it points.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hipbuf/detail/memory/source.hpp>
#include <hipbuf/detail/runtime/process.hpp>
#include <hipbuf/detail/view/tag.hpp>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class record_store;

/// Recycled and never freed: see view_tag. A source that keeps more about an allocation derives from it.
struct allocation {
  process_state* made_in = nullptr;
  record_store* store = nullptr;
  allocation* next_spare = nullptr;
  void* observed = nullptr;          ///< What the observer keeps, while an owner holds the memory.
  std::vector<stream_info> users;    ///< Streams whose work on this memory nothing else is sure to wait for.
  std::atomic<unsigned> exports{0};  ///< Twice the tensors and graphs that keep it, plus 1 once its owner has let go.
  bool mapped = true;                ///< Kernels reach it at its host address, which AMD may not grant a region.
  spin_lock lock;                    ///< Guards `users` and `has_users`.

  // Every allocation and free uses these. They start a cache line, whose other half a derived record gets.
  std::byte* base = nullptr;
  std::size_t bytes = 0;
  memory_source* source = nullptr;
  std::atomic<unsigned> generation{0};
  std::uint8_t device = 0;
  memory_kind kind = memory_kind::device;
  bool has_users = false;

  [[nodiscard]] bool is_stream_ordered() const noexcept { return source->traits.stream_ordered; }
  [[nodiscard]] std::byte* end() const noexcept { return base + bytes; }

  /// Makes every view of the allocation stale.
  void invalidate_views() noexcept {
    generation.store(generation.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
