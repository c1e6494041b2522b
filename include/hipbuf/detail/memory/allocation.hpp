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
  std::atomic<unsigned> exports{0};  ///< See exports.hpp.
  bool mapped = true;                ///< Kernels reach it at its host address, which AMD may not grant a region.
  bool is_chunk = false;             ///< Its source hands it out in parts, and is asked which has an address.
  spin_lock lock;                    ///< Guards `users`.

  // Every allocation and free uses these. They start a cache line, whose other half a derived record gets.
  std::byte* base = nullptr;
  std::size_t bytes = 0;
  memory_source* source = nullptr;
  std::atomic<unsigned> generation{1};  ///< Even while the memory is held, and odd while it is not.
  std::uint8_t device = 0;
  memory_kind kind = memory_kind::device;
  std::atomic<std::uint8_t> attention{0};  ///< 1 if it has users, plus 2 for each `visit`. A free looks only at this.

  static constexpr unsigned generation_step = 2;

  [[nodiscard]] bool is_stream_ordered() const noexcept { return source->traits.stream_ordered; }
  [[nodiscard]] std::byte* end() const noexcept { return base + bytes; }
  [[nodiscard]] bool has_users() const noexcept { return (attention & 1U) != 0; }
  void set_has_users(bool has) noexcept {
    if (has != has_users()) attention ^= 1U;
  }

  /// The tag of a view that is taken now, or an empty one if the memory is not held.
  [[nodiscard]] view_tag tag() noexcept {
    const unsigned now = generation.load(std::memory_order_relaxed);
    return now % 2 == 0 ? view_tag(this, now) : view_tag();
  }

  void begin_life() noexcept { set_generation(generation.load(std::memory_order_relaxed) + 1); }
  /// Makes every view stale, while the memory stays.
  void invalidate_views() noexcept { set_generation(generation.load(std::memory_order_relaxed) + generation_step); }
  /// The same for good. It may be called again.
  void end_life() noexcept { set_generation(generation.load(std::memory_order_relaxed) | 1U); }

  /// Follows `end_life` and a lock, after which no new visit succeeds.
  void wait_for_visitors() const noexcept {
    while (attention > 1) sched_yield();
  }

 private:
  void set_generation(unsigned next) noexcept { generation.store(next, std::memory_order_relaxed); }
};

/// Whether the owner that a tag was taken from still has its memory, at that size.
inline bool is_current(view_tag tag) noexcept {
  return tag.record != nullptr && tag.record->generation == tag.generation;
}

/// Holds up the free of memory that a call may have found by chance: through a pointer that is stale or just past
/// another buffer, or a span that the kernel leaves alone. Another thread is then free to drop its owner.
class visit {
 public:
  visit() noexcept = default;
  explicit visit(view_tag tag) noexcept { enter(tag); }
  visit(const visit&) = delete;
  visit& operator=(const visit&) = delete;
  ~visit() {
    if (record_ != nullptr) record_->attention -= 2;
  }

  /// The record, or null if the tag is not current.
  allocation* enter(view_tag tag) noexcept {
    if (tag.record == nullptr) return nullptr;
    tag.record->attention += 2;
    if (is_current(tag)) return record_ = tag.record;
    tag.record->attention -= 2;
    return nullptr;
  }
  [[nodiscard]] allocation* record() const noexcept { return record_; }

 private:
  allocation* record_ = nullptr;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
