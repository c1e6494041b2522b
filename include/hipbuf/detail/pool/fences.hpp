// Freed blocks that still wait for work on other streams, each behind an event on every such stream.
#pragma once

#include <algorithm>
#include <deque>
#include <hipbuf/detail/registry.hpp>
#include <hipbuf/detail/sizes.hpp>
#include <hipbuf/detail/streams.hpp>
#include <vector>

namespace hipbuf::detail {

/// Its owner locks it. A block is clear once all its `users` are crossed off, and is then passed to `clear`.
class fence_queue {
 public:
  /// Fences a block on each of its users, of which it has at least one. Recording an event costs more than all the
  /// rest, so unless the block is `needed_soon`, several frees share one.
  void add(allocation& block, bool needed_soon) {
    const bool record_now = needed_soon || ++unhurried_ % batch == 0;
    for (const stream_info& user : block.users) {
      fence& f = fences_.emplace_back(fence{&block, user, {}, {}});
      // The per-thread stream may be another thread's, and the null stream comes after them all.
      if (user.native == hipStreamPerThread) f.stream = null_stream(user.device);
      if (record_now || user.foreign()) or_report([&] { arm(f); });
    }
    bytes_ += block.bytes;
  }

  /// Crosses off the fences that have been passed, without waiting.
  template <class Clear>
  void poll(Clear clear, call_site where) {
    std::vector<stream_info> behind;  // later fences of these streams need no asking
    const void* passed = nullptr;     // nor do those that share this event
    sweep(clear, [&](fence& f) {
      if (f.stream.closed() || (f.event && f.event.get() == passed)) return step::cross_off;
      if (std::find(behind.begin(), behind.end(), f.stream) != behind.end()) return step::keep;
      if (!f.event && !f.stream.foreign()) {
        passed = nullptr;  // since it may be recorded anew
        if (is_drained(f.stream, where)) return step::cross_off;
        arm(f);
      } else if (f.event && check_query(hipEventQuery(as_event(f.event)), "hipEventQuery", where)) {
        passed = f.event.get();
        return step::cross_off;
      }
      behind.push_back(f.stream);
      return step::keep;
    });
  }

  /// Has `waiter` wait for the oldest fences, or the host if it is null, until `enough()`.
  template <class Clear, class Enough>
  void await(const stream_info* waiter, Clear clear, Enough enough, call_site where) {
    sweep(clear, [&](fence& f) {
      if (enough()) return step::stop;
      if (f.stream.closed()) return step::cross_off;
      if (!f.event && !f.stream.foreign()) arm(f);
      if (f.event && waiter != nullptr) {
        check_call(hipStreamWaitEvent(waiter->native, as_event(f.event), 0), "hipStreamWaitEvent", where);
      } else if (f.event) {
        check_call(hipEventSynchronize(as_event(f.event)), "hipEventSynchronize", where);
      } else if (f.stream.foreign() && waiter == nullptr) {  // it may be gone by now
        const device_scope scope(f.stream.device, where);
        check_call(hipDeviceSynchronize(), "hipDeviceSynchronize", where);
      } else {
        return step::keep;
      }
      return step::cross_off;
    });
  }

  /// Takes over the fences of `other`.
  void adopt(fence_queue& other) {
    fences_.insert(fences_.end(), other.fences_.begin(), other.fences_.end());
    other.fences_.clear();
    bytes_ += std::exchange(other.bytes_, 0);
  }

  template <class Visit>
  void each_block(Visit visit) const {
    for (const fence& f : fences_) visit(*f.block);
  }

  void drop_spare_events() noexcept { spares_.clear(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] bool empty() const noexcept { return fences_.empty(); }

 private:
  struct fence {
    allocation* block;
    stream_info stream;
    handle keep;   ///< AMD reads an event's stream when the event is queried.
    handle event;  ///< Null until it is recorded, which a capture or a failure may put off.
  };
  struct spare {
    handle event;
    int device;
  };
  enum class step : std::uint8_t { cross_off, keep, stop };

  static constexpr std::size_t batch = 16;

  static bool is_drained(const stream_info& s, call_site where) {
    handle keep;
    if (!hold(s, keep)) return true;
    const device_scope scope(s.device, where);
    return !is_capturing(s, where) && check_query(hipStreamQuery(s.native), "hipStreamQuery", where);
  }

  /// Records an event for `f`, and for the stream's other recent fences that have none.
  void arm(fence& f) {
    if (!hold(f.stream, f.keep)) return;
    const device_scope scope(f.stream.device, {});
    if (is_capturing(f.stream, {})) return;
    handle event;
    if (!spares_.empty() && spares_.back().device == f.stream.device) {
      event = std::move(spares_.back().event);
      spares_.pop_back();
    } else {
      event = make_event(f.stream.device, {});
    }
    check_call(hipEventRecord(as_event(event), f.stream.native), "hipEventRecord", {});
    f.event = std::move(event);
    if (f.stream.foreign()) return;  // an equal handle may have been another stream's
    for (auto other = fences_.rbegin(); other != fences_.rend() && other - fences_.rbegin() < 2 * as_signed(batch);
         ++other) {
      if (!other->event && other->stream == f.stream) *other = {other->block, f.stream, f.keep, f.event};
    }
  }

  template <class Clear, class Decide>
  void sweep(Clear clear, Decide decide) {
    constexpr std::size_t most_spares = 4096;
    for (auto f = fences_.begin(); f != fences_.end();) {
      const step next = decide(*f);
      if (next == step::stop) return;
      if (next == step::keep) {
        ++f;
        continue;
      }
      if (f->event.is_sole_owner() && spares_.size() < most_spares)
        spares_.push_back({std::move(f->event), f->stream.device});
      allocation& block = *f->block;
      f = fences_.erase(f);
      block.users.pop_back();
      if (!block.users.empty()) continue;
      block.has_users = false;
      bytes_ -= block.bytes;
      clear(block);
    }
  }

  std::deque<fence> fences_;
  std::vector<spare> spares_;
  std::size_t bytes_ = 0;
  std::size_t unhurried_ = 0;
};

}  // namespace hipbuf::detail
