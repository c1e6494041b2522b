// Freed blocks that still wait for work on other streams, each behind an event on every such stream.
#pragma once

#include <algorithm>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/memory/users.hpp>
#include <hipbuf/detail/pool/block.hpp>
#include <hipbuf/detail/runtime/helper_streams.hpp>
#include <hipbuf/detail/runtime/plug_ins.hpp>
#include <list>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Its owner locks it. A block is clear once all its `users` are removed, and is then passed to `clear`.
class fence_queue {
 public:
  /// Fences a block on each of its users, of which it has at least one. Recording an event costs more than all the
  /// rest, so unless the block is `needed_soon`, several frees share one.
  void add(block& freed, bool needed_soon) {
    const bool record_now = needed_soon || ++unrecorded_ % batch == 0;
    for (const stream_info& user : freed.users) {
      const stream_info s = covering_stream(user);
      if (spares_.empty()) spares_.emplace_back();
      fences_.splice(fences_.end(), spares_, spares_.begin());
      fence& f = fences_.back();
      if (f.stream.device != s.device) f.spare_event.reset();
      f.freed = &freed;
      f.stream = s;
      f.covers_another = s != user;
      if (record_now || user.foreign()) or_report([&] { record_event(f); });
    }
    bytes_ += freed.bytes;
    ++calls_since_full_poll_;
  }

  /// Removes the fences that have been passed, without waiting. It looks beyond a long backlog only now and then, so
  /// that on average it takes constant time.
  template <class Clear>
  void poll(Clear clear, call_site where) {
    std::vector<stream_info> behind;  // later fences of these streams need no asking
    const void* passed = nullptr;     // nor do those that share this event
    const bool full = ++calls_since_full_poll_ * skips_per_call >= fences_.size();
    if (full) calls_since_full_poll_ = 0;
    std::size_t skipped = 0;
    sweep(clear, [&](fence& f) {
      if (f.stream.closed() || (f.event && f.event.get() == passed)) return step::remove;
      if (std::find(behind.begin(), behind.end(), f.stream) != behind.end())
        return full || ++skipped < skips_per_call ? step::keep : step::stop;
      if (!f.event && !f.stream.foreign()) {
        passed = nullptr;  // since it may be recorded anew
        if (!f.covers_another && is_drained(f.stream, where)) return step::remove;
        record_event(f);
      } else if (is_readable(f, where) && check_query(hipEventQuery(as_event(f.event)), "hipEventQuery", where)) {
        passed = f.event.get();
        return step::remove;
      }
      behind.push_back(f.stream);
      return step::keep;
    });
  }

  /// Has `waiter` wait for the oldest fences, or the host if it is null, until `enough()`.
  template <class Clear, class Enough>
  void wait_for_fences(const stream_info* waiter, Clear clear, Enough enough, call_site where) {
    int drained_device = -1;
    sweep(clear, [&](fence& f) {
      if (enough()) return step::stop;
      if (f.stream.closed()) return step::remove;
      if (!f.event && !f.stream.foreign()) record_event(f);
      const bool readable = is_readable(f, where);
      if (readable && waiter != nullptr) {
        check_call(hipStreamWaitEvent(waiter->native, as_event(f.event), 0), "hipStreamWaitEvent", where);
      } else if (readable) {
        wait_for_event(as_event(f.event), where);
      } else if (waiter == nullptr) {  // its stream is being captured, or is foreign and may be gone by now
        const device_scope scope(f.stream.device, where);
        if (std::exchange(drained_device, f.stream.device) != f.stream.device) wait_for_device(where);
      } else {
        return step::keep;
      }
      return step::remove;
    });
  }

  /// Takes over the fences of `other`.
  void adopt(fence_queue& other) {
    fences_.splice(fences_.end(), other.fences_);
    bytes_ += std::exchange(other.bytes_, 0);
  }

  void drop_spare_events() noexcept { spares_.clear(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] bool empty() const noexcept { return fences_.empty(); }

 private:
  struct fence {
    block* freed = nullptr;
    stream_info stream;
    handle keep;                  ///< See events_read_their_stream.
    handle event;                 ///< Null until it is recorded, which a capture or a failure may put off.
    handle spare_event;           ///< One that an earlier fence left, on the same device.
    bool covers_another = false;  ///< CUDA promises that of an event on the null stream, and not of a poll.
  };
  enum class step : std::uint8_t { remove, keep, stop };

  static constexpr std::size_t batch = 16;
  static constexpr std::size_t skips_per_call = 64;

  static bool is_drained(const stream_info& s, call_site where) {
    handle keep;
    if (!keep_alive(s, keep)) return true;
    const device_scope scope(s.device, where);
    return !is_capturing(s, where) && is_idle(s, where);
  }

  static bool is_readable(const fence& f, call_site where) {
    return f.event && !events_are_unreadable(f.stream, where);
  }

  /// Records an event for `f`, and for the stream's other recent fences that have none.
  void record_event(fence& f) {
    if (!keep_alive(f.stream, f.keep)) return;
    const device_scope scope(f.stream.device, {});
    if (is_capturing(f.stream, {})) return;
    stay_loaded_for(f.stream);
    if (events_read_their_stream &&
        f.stream.foreign()) {  // it may go once the block is freed, so one of ours stands in
      const stream_info stand_in = waiting_stream(f.stream.device, {});
      order_unobserved(stand_in, f.stream, {});
      f.stream = stand_in;
      keep_alive(f.stream, f.keep);
    }
    handle event = f.spare_event ? std::move(f.spare_event) : make_event(f.stream.device, {}, false);
    check_call(hipEventRecord(as_event(event), f.stream.native), "hipEventRecord", {});
    f.event = std::move(event);
    if (f.stream.foreign()) return;  // an equal handle may have been another stream's
    std::size_t left = 2 * batch;
    for (auto other = fences_.rbegin(); other != fences_.rend() && left-- != 0; ++other) {
      if (other->event || other->stream != f.stream) continue;
      other->keep = f.keep;
      other->event = f.event;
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
      block& freed = *f->freed;
      if (f->event.use_count() == 1) f->spare_event = std::move(f->event);
      f->event.reset();
      f->keep.reset();
      // Those with an event go first, so that few events are made.
      const auto place = f->spare_event ? spares_.begin() : spares_.end();
      spares_.splice(place, fences_, f++);
      if (spares_.size() > most_spares) spares_.pop_back();
      freed.users.pop_back();
      if (!freed.users.empty()) continue;
      freed.set_has_users(false);
      bytes_ -= freed.bytes;
      clear(freed);
    }
  }

  std::list<fence> fences_;
  std::list<fence> spares_;  ///< Some have an event, of their stream's device.
  std::size_t bytes_ = 0;
  std::size_t unrecorded_ = 0;
  std::size_t calls_since_full_poll_ = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
