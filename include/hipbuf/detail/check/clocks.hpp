// Which work comes before which, by a vector clock for each stream. It makes no HIP call.
#pragma once

#include <cstddef>
#include <hipbuf/detail/runtime/stream_info.hpp>
#include <utility>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::checking {

/// One piece of work. Ticks are counted across all slots, so a slot can pass to a new stream.
struct timestamp {
  std::size_t slot = 0;
  std::size_t tick = 0;
};

/// Stands for the work up to a tick of each slot.
class vector_clock {
 public:
  [[nodiscard]] bool covers(timestamp m) const noexcept {
    return m.tick <= (m.slot < ticks_.size() ? ticks_[m.slot] : 0);
  }

  [[nodiscard]] bool covers(const vector_clock& other) const noexcept {
    std::size_t slot = 0;
    while (slot < other.ticks_.size() && covers(timestamp{slot, other.ticks_[slot]})) ++slot;
    return slot == other.ticks_.size();
  }

  [[gnu::cold]] void add(timestamp m) {
    while (ticks_.size() <= m.slot) ticks_.push_back(0);
    if (ticks_[m.slot] < m.tick) ticks_[m.slot] = m.tick;
  }

  void add(const vector_clock& other) {
    for (std::size_t slot = 0; slot < other.ticks_.size(); ++slot) add(timestamp{slot, other.ticks_[slot]});
  }

 private:
  std::vector<std::size_t> ticks_;
};

/// All host threads count as one: what any has waited for comes before all later work.
class clocks {
 public:
  /// What the next work on `s` would come after. A foreign stream may have been made to wait for anything.
  [[nodiscard]] vector_clock before(const stream_info& s) const {
    vector_clock result;
    result.add(host_);
    for (const stream_clock* l = streams_; l != nullptr; l = l->next) {
      const stream_info& other = l->stream;
      const bool through_null =
          s.device == other.device && s.ordinary && other.ordinary && (s.native == nullptr || other.native == nullptr);
      if (s.device >= 0 && (s.foreign() || other == s || through_null)) result.add(l->reached);
    }
    return result;
  }

  /// All that is queued on a device, and what that comes after.
  [[nodiscard]] vector_clock on_device(int device) const {
    vector_clock result;
    for (const stream_clock* l = streams_; l != nullptr; l = l->next) {
      if (l->stream.device == device) result.add(l->reached);
    }
    return result;
  }

  /// Notes a point in an open stream of ours at which nothing is queued, such as a pooled allocation.
  timestamp stamp(const stream_info& s) {
    stream_clock& l = clock_of(s);
    const timestamp now{l.number, ++last_tick_};
    l.reached.add(now);
    return now;
  }

  /// Notes that something is queued on such a stream, which comes after `awaited` too.
  timestamp enqueue(const stream_info& s, const vector_clock& awaited = {}) {
    stream_clock& l = clock_of(s);
    l.reached.add(before(s));
    l.reached.add(awaited);
    return stamp(s);
  }

  void host_waited(const vector_clock& awaited) { host_.add(awaited); }

  /// Whether the host knows the work to be complete.
  [[nodiscard]] bool complete(timestamp m) const noexcept { return host_.covers(m); }

  clocks() = default;
  clocks(const clocks&) = delete;
  clocks& operator=(const clocks&) = delete;
  ~clocks() {
    while (streams_ != nullptr) delete std::exchange(streams_, streams_->next);
  }

 private:
  struct stream_clock {
    stream_clock* next;
    std::size_t number;
    stream_info stream;
    vector_clock reached;
  };

  stream_clock& clock_of(const stream_info& s) {
    stream_clock* vacant = nullptr;
    for (stream_clock* l = streams_; l != nullptr; l = l->next) {
      if (l->stream == s) return *l;
      if (l->stream.closed()) vacant = l;  // the host has waited for all that its clock stands for
    }
    if (vacant == nullptr)
      vacant = streams_ = new stream_clock{streams_, streams_ == nullptr ? 0 : streams_->number + 1, s, {}};
    vacant->stream = s;
    return *vacant;
  }

  stream_clock* streams_ = nullptr;
  vector_clock host_;
  std::size_t last_tick_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::checking
