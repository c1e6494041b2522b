// Poisons memory, and reads back guard zones. None of its waits counts as ordering the program's work.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstring>
#include <hipbuf/detail/allocate.hpp>
#include <hipbuf/detail/check/contents.hpp>
#include <hipbuf/detail/check/findings.hpp>
#include <hipbuf/detail/fill_engine.hpp>
#include <hipbuf/detail/streams.hpp>
#include <mutex>
#include <utility>

namespace hipbuf::detail::checking {

/// Whether a stream, which may have closed, is being captured.
[[gnu::noinline]] inline bool captured(const stream_info& s, call_site where) {
  handle keep;
  if (!hold(s, keep)) return false;
  const device_scope scope(s.device, where);
  return is_capturing(s, where);
}

inline void wait_unseen(const stream_info& s, call_site where) {
  check_call(hipStreamSynchronize(s.native), "hipStreamSynchronize", where);
}

/// Queues the poisoning of device memory on a stream of the current device.
inline void poison(std::byte* base, std::size_t bytes, const stream_info& s, call_site where) {
  set_memory(base, bytes, reinterpret_cast<const std::byte*>(poison_bytes), sizeof poison_bytes, s, where);
}

/// A copy of the zones below and above a buffer.
struct zones {
  static constexpr std::size_t size = observer::guard_bytes;
  std::byte below[size];
  std::byte above[size];

  /// Queues their download on a stream of the current device: as two rows of one copy, if AMD allows that pitch.
  void queue_read(const identity& b, const stream_info& s) {
    const std::size_t pitch = size + b.bytes;
    if (pitch % 4 == 0 && pitch < INT32_MAX) {
      return check_call(hipMemcpy2DAsync(this, size, b.data - size, pitch, size, 2, hipMemcpyDeviceToHost, s.native),
                        "hipMemcpy2DAsync", {});
    }
    queue_copy(below, b.data - size, size, hipMemcpyDeviceToHost, s, {});
    queue_copy(above, b.data + b.bytes, size, hipMemcpyDeviceToHost, s, {});
  }

  /// Blames the damaged byte that is nearest to the buffer.
  [[gnu::noinline]] void judge(const identity& b, call_site where) const {
    for (std::size_t i = 0; i < size - sizeof poison_bytes; ++i) {  // the poison ends on a whole word
      if (!is_poison(above[i], b.data + b.bytes + i)) refuse_overrun(b, as_signed(b.bytes + i), where);
      if (!is_poison(below[size - 1 - i], b.data - 1 - i)) refuse_overrun(b, -1 - as_signed(i), where);
    }
  }
};

/// A pool's idle device memory is kept poisoned, by poisoning each new chunk and each freed block. So a pooled
/// allocation costs nothing, and a free one pass over the block.
class guard_keeper {
 public:
  /// Makes sure that a new buffer and its zones hold the poison. False if that cannot be done now.
  [[gnu::cold]] bool prepare(allocation& record, call_site where) {
    const device_scope scope(record.device, where);
    const relaxed_capture relaxed(where);
    start(record.device, where);
    if (record.kind == memory_kind::pinned) {
      fill_on_host(record.base, record.bytes, {poison_bytes, sizeof poison_bytes});
    } else if (record.source == nullptr) {
      poison_now(record, where);
    } else if (pools_tainted_) {
      const stream_info home = record.source->home(record);
      if (record.has_users || is_capturing(home, where)) return false;  // a foreign user has its wait already
      poison(record.base, record.bytes, home, where);
    }
    return true;
  }

  /// Checks the zones of a buffer that no work is writing.
  [[gnu::cold]] void inspect(const allocation& record, const identity& b, call_site where) {
    zones found;
    fetch(record, found.below, b.data - zones::size, zones::size, where);
    fetch(record, found.above, b.data + b.bytes, zones::size, where);
    found.judge(b, where);
  }

  /// Whether up to 16 bytes of a live buffer, which no work is writing, hold the poison.
  [[gnu::cold, gnu::noinline]] bool holds_poison(const identity& b, std::size_t offset, std::size_t n,
                                                 call_site where) {
    std::byte found[16];
    fetch(*b.tag.record, found, b.data + offset, n, where);
    while (n != 0 && is_poison(found[n - 1], b.data + offset + n - 1)) --n;
    return n == 0;
  }

  /// Poisons device or managed memory that no work is using.
  [[gnu::cold]] void poison_now(const allocation& record, call_site where) {
    const device_scope scope(record.device, where);
    const stream_info s = prompt_.on(record.device, where);
    poison(record.base, record.bytes, s, where);
    wait_unseen(s, where);
  }

  /// Queues the check and the poisoning of a pooled device block that is being freed, behind all its work.
  [[gnu::cold]] void retire(allocation& record, const identity& b, bool guarded) {
    try {
      if (queue_retirement(record, b, guarded)) return;
    } catch (...) {
      report_current_exception();
    }
    pools_tainted_ = true;
  }

  /// Reports on the freed blocks whose zones have arrived or, with `wait`, on all.
  [[gnu::noinline]] void collect(bool wait) {
    if (pending_ == 0) return;
    const relaxed_capture relaxed({});
    const std::lock_guard lock(lock_);
    collect_locked(wait ? capacity : 0);
  }

  [[gnu::cold]] void shut_down() {
    collect(true);
    prompt_.shut_down();
    sweepers_.shut_down();
    const std::lock_guard lock(lock_);
    for (slot& s : slots_) s.event.reset();
    if (pinned_ == nullptr) return;
    const device_scope scope(pinned_device_);
    deallocate(memory_kind::pinned, std::exchange(pinned_, nullptr));
  }

 private:
  /// The frees that may be unchecked at once. One more waits for the oldest.
  static constexpr std::size_t capacity = 512;

  struct slot {
    identity buffer;
    stream_info stream;
    handle keep;  ///< AMD reads an event's stream when the event is queried.
    handle event;
    zones* found = nullptr;  ///< Null in a vacant slot.
  };

  /// Copies part of an allocation to the host now, whatever is queued.
  [[gnu::noinline]] void fetch(const allocation& record, std::byte* to, const std::byte* from, std::size_t bytes,
                               call_site where) {
    if (record.kind == memory_kind::pinned) return void(std::memcpy(to, from, bytes));
    const device_scope scope(record.device, where);
    const relaxed_capture relaxed(where);
    const stream_info s = prompt_.on(record.device, where);
    queue_copy(to, from, bytes, hipMemcpyDeviceToHost, s, where);
    const hipError_t status = hipStreamSynchronize(s.native);
    if (status != hipSuccess) drain_quietly(s);
    check_call(status, "hipStreamSynchronize", where);
  }

  void start(int device, call_site where) {
    const std::lock_guard lock(lock_);
    if (pinned_ != nullptr) return;
    pinned_ = reinterpret_cast<zones*>(try_allocate(memory_kind::pinned, capacity * sizeof(zones), where));
    pinned_device_ = device;
  }

  bool queue_retirement(allocation& record, const identity& b, bool guarded) {
    const device_scope scope(record.device, {});
    const relaxed_capture relaxed({});
    stream_info s = record.source->home(record);
    if (captured(s, {})) return false;
    handle keep;
    // Its own stream must not be held up by the others, so one of ours waits for them all, and the pool for that.
    if (record.has_users || !hold(s, keep)) {
      const stream_info home = std::exchange(s, sweepers_.on(record.device, {}));
      for (const stream_info& user : record.users) {
        if (captured(user, {})) return false;
        order_unseen(s, user.native == hipStreamPerThread ? null_stream(user.device) : user, {});
      }
      order_unseen(s, home, {});
      add_user(record, s);
      hold(s, keep);
    }
    if (guarded) read_later(b, s, keep);
    poison(record.base, record.bytes, s, {});
    return true;
  }

  void read_later(const identity& b, const stream_info& s, const handle& keep) {
    const std::lock_guard lock(lock_);
    if (pending_ >= capacity / 2) collect_locked(pending_ == capacity ? 1 : 0);
    std::size_t i = 0;
    while (slots_[i].found != nullptr) ++i;
    slot& vacant = slots_[i];
    zones* const found = pinned_ != nullptr ? &pinned_[i] : &pageable_[i];
    if (!vacant.event || vacant.stream.device != s.device) vacant.event = make_event(s.device, {});
    vacant.stream = s;
    try {
      found->queue_read(b, s);
      check_call(hipEventRecord(as_event(vacant.event), s.native), "hipEventRecord", {});
    } catch (...) {
      drain_quietly(s);
      throw;
    }
    vacant.buffer = b;
    vacant.keep = keep;
    vacant.found = found;
    queue_[pending_++] = &vacant;
  }

  /// Waits for the oldest `awaited`, and asks after the others.
  [[gnu::noinline]] void collect_locked(std::size_t awaited) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < pending_; ++i) {
      slot& s = *queue_[i];
      bool behind = false;  // a stream's later frees need no asking
      for (std::size_t k = kept; k > 0 && !behind; --k) behind = queue_[k - 1]->stream == s.stream;
      or_report([&] {
        hipEvent_t event = as_event(s.event);
        behind = behind || !check_query(i < awaited ? hipEventSynchronize(event) : hipEventQuery(event),
                                        "checking guard zones", {});
        if (!behind) s.found->judge(s.buffer, s.buffer.freed_at);
      });
      if (behind) {
        queue_[kept++] = &s;
      } else {
        s.found = nullptr;
        s.keep.reset();
      }
    }
    pending_ = kept;
  }

  helper_streams prompt_;    ///< Never behind the program's work.
  helper_streams sweepers_;  ///< Wait for the users of freed blocks.
  /// A block went back to its pool without the poison, so every block gets it when it is handed out too.
  std::atomic<bool> pools_tainted_{false};
  std::atomic<std::size_t> pending_{0};
  std::mutex lock_;  ///< Guards the rest.
  zones* pinned_ = nullptr;
  int pinned_device_ = 0;
  slot slots_[capacity];
  slot* queue_[capacity] = {};  ///< Those in use, from the oldest.
  zones pageable_[capacity];    ///< For when no pinned memory can be had.
};

}  // namespace hipbuf::detail::checking
