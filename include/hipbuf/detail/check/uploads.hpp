// The uploads of pinned memory that are watched for changes, in the order in which they complete. It makes no HIP call.
#pragma once

#include <cstddef>
#include <hipbuf/detail/base/release.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail::checking {

/// A place in a ring, which it leaves when it is destroyed.
class watch_link {
 public:
  watch_link() = default;
  watch_link(const watch_link&) = delete;
  watch_link& operator=(const watch_link&) = delete;
  ~watch_link() { stop_watching(); }

  [[nodiscard]] bool is_watched() const noexcept { return later_ != this; }

  void stop_watching() noexcept {
    earlier_->later_ = later_;
    later_->earlier_ = earlier_;
    earlier_ = later_ = this;
  }

 private:
  friend class watched_uploads;

  watch_link* earlier_ = this;
  watch_link* later_ = this;
};

/// A queue for each slot of the clocks. It lasts as long as the process.
class watched_uploads {
 public:
  void add(watch_link& upload, std::size_t slot) {
    queue* q = queues_;
    while (q != nullptr && q->slot != slot) q = q->next;
    if (q == nullptr) q = queues_ = new queue{queues_, slot, {}};
    upload.later_ = &q->ends;
    upload.earlier_ = std::exchange(q->ends.earlier_, &upload);
    upload.earlier_->later_ = &upload;
  }

  /// Calls `visit` with the oldest of each queue, for as long as that stops watching it.
  template <class Visit>
  void each_oldest(Visit visit) {
    for (queue* q = queues_; q != nullptr; q = q->next) {
      for (const watch_link* seen = nullptr; q->ends.is_watched() && q->ends.later_ != seen;) {
        seen = q->ends.later_;
        visit(*q->ends.later_);
      }
    }
  }

 private:
  struct queue {
    queue* next;
    std::size_t slot;
    watch_link ends;
  };

  queue* queues_ = nullptr;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::checking
