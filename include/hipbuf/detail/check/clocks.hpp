// Which work comes before which, by a vector clock for each stream. It makes no HIP call.
#pragma once

#include <cstddef>
#include <hipbuf/detail/records.hpp>
#include <utility>
#include <vector>

namespace hipbuf::detail::checking {

/// One piece of work. Ticks are counted across all lanes, so a lane can pass to a new stream.
struct moment {
  std::size_t lane = 0;
  std::size_t tick = 0;
};

/// Stands for the work up to a tick of each lane.
class horizon {
 public:
  [[nodiscard]] bool covers(moment m) const noexcept { return m.tick <= (m.lane < ticks_.size() ? ticks_[m.lane] : 0); }

  [[nodiscard]] bool covers(const horizon& other) const noexcept {
    std::size_t lane = 0;
    while (lane < other.ticks_.size() && covers(moment{lane, other.ticks_[lane]})) ++lane;
    return lane == other.ticks_.size();
  }

  [[gnu::cold, gnu::noinline]] void add(moment m) {
    while (ticks_.size() <= m.lane) ticks_.push_back(0);
    if (ticks_[m.lane] < m.tick) ticks_[m.lane] = m.tick;
  }

  [[gnu::noinline]] void add(const horizon& other) {
    for (std::size_t lane = 0; lane < other.ticks_.size(); ++lane) add(moment{lane, other.ticks_[lane]});
  }

 private:
  std::vector<std::size_t> ticks_;
};

/// All host threads count as one: what any has waited for comes before all later work.
class clocks {
 public:
  /// What the next work on `s` would come after. A foreign stream may have been made to wait for anything.
  [[nodiscard, gnu::noinline]] horizon before(const stream_info& s) const {
    horizon result;
    result.add(host_);
    for (const lane* l = lanes_; l != nullptr; l = l->next) {
      const stream_info& other = l->stream;
      const bool through_null =
          s.device == other.device && s.ordinary && other.ordinary && (s.native == nullptr || other.native == nullptr);
      if (s.device >= 0 && (s.foreign() || other == s || through_null)) result.add(l->reached);
    }
    return result;
  }

  /// All that is queued on a device, and what that comes after.
  [[nodiscard]] horizon on_device(int device) const {
    horizon result;
    for (const lane* l = lanes_; l != nullptr; l = l->next) {
      if (l->stream.device == device) result.add(l->reached);
    }
    return result;
  }

  /// Notes a point in an open stream of ours at which nothing is queued, such as a pooled allocation.
  moment stamp(const stream_info& s) {
    lane& l = lane_of(s);
    const moment now{l.number, ++last_tick_};
    l.reached.add(now);
    return now;
  }

  /// Notes that something is queued on such a stream, which comes after `awaited` too.
  [[gnu::noinline]] moment enqueue(const stream_info& s, const horizon& awaited = {}) {
    lane& l = lane_of(s);
    l.reached.add(before(s));
    l.reached.add(awaited);
    return stamp(s);
  }

  void host_waited(const horizon& awaited) { host_.add(awaited); }

  /// Whether the host knows the work to be complete.
  [[nodiscard]] bool complete(moment m) const noexcept { return host_.covers(m); }

  clocks() = default;
  clocks(const clocks&) = delete;
  clocks& operator=(const clocks&) = delete;
  ~clocks() {
    while (lanes_ != nullptr) delete std::exchange(lanes_, lanes_->next);
  }

 private:
  struct lane {
    lane* next;
    std::size_t number;
    stream_info stream;
    horizon reached;
  };

  [[gnu::noinline]] lane& lane_of(const stream_info& s) {
    lane* vacant = nullptr;
    for (lane* l = lanes_; l != nullptr; l = l->next) {
      if (l->stream == s) return *l;
      if (l->stream.closed()) vacant = l;  // the host has waited for all that its clock stands for
    }
    if (vacant == nullptr) vacant = lanes_ = new lane{lanes_, lanes_ == nullptr ? 0 : lanes_->number + 1, s, {}};
    vacant->stream = s;
    return *vacant;
  }

  lane* lanes_ = nullptr;
  horizon host_;
  std::size_t last_tick_ = 0;
};

}  // namespace hipbuf::detail::checking
