/// @file
/// Many copies in one launch.
#pragma once

#include <hipbuf/copy.hpp>
#include <hipbuf/detail/batch/api.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Copies of any ranks and element types, checked and planned once. `copy_async(batch, s)` queues them all, in no order
/// among themselves, and `copy(batch)` or `copy(batch, s)` waits. Those are ordered as a single copy is and throw what
/// it throws, so it is a hazard_error once a member's owner has gone.
///
/// It is move-only, and threads may run it together. Once it has run, changing or destroying it waits for the device.
///
/// Each run looks again at a plain host range, which may have been pinned since. Without the library's kernels, every
/// member is copied by itself.
class copy_batch {
 public:
  /// An empty batch. It calls nothing.
  copy_batch() noexcept = default;
  /// Leaves `other` empty.
  copy_batch(copy_batch&& other) noexcept = default;
  /// Leaves `other` empty.
  copy_batch& operator=(copy_batch&& other) noexcept = default;
  ~copy_batch() = default;

  /// Adds a copy between whatever `copy` takes. What kind of memory each side is, is settled now. If it throws, nothing
  /// has changed.
  /// @throws bounds_error if a destination would overlap any other member, and what `copy` throws for these two.
  template <detail::operand From, detail::operand To>
  copy_batch& add(From&& source, To&& destination, call_site where = call_site::here()) {
    static_assert(detail::lasting<From>, "hipbuf: a temporary cannot be the source of a batch's copy");
    if (!members_) members_ = detail::make_batch();
    if constexpr (detail::check_copy<From, To>()) {
      const detail::call_options how{"add", nullptr, false, where};
      const auto [from, to] = detail::sides_of(detail::view_of(source), detail::view_of(destination), how);
      if (detail::is_view<std::remove_const_t<decltype(from)>> || !from.empty()) {
        members_->add(detail::section_of(from), detail::section_of(to), how);
      }
    }
    return *this;
  }

  /// The number of copies, but for those of no elements.
  [[nodiscard]] std::size_t size() const noexcept { return members_ ? members_->size() : 0; }
  /// Whether there is nothing to copy.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  /// Removes every copy.
  void clear() noexcept { members_.reset(); }

  /// @cond
  friend void run_copies(const copy_batch& b, detail::call_options how) {
    if (how.stream != nullptr) detail::require_open(*how.stream, how.where);
    const std::shared_ptr<detail::batch_members> members = b.members_;  // the handler may destroy the batch
    if (!members) return;
    detail::with_shortage_handler(how.stream, how.where, [&](const detail::stream_info* s, bool) {
      how.stream = s;
      members->run(how);
    });
  }
  /// @endcond

 private:
  std::shared_ptr<detail::batch_members> members_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
