// Poisons memory, and reads back guard zones. None of its waits counts as ordering the program's work.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <hipbuf/detail/check/contents.hpp>
#include <hipbuf/detail/check/findings.hpp>
#include <hipbuf/detail/copy/linear_fill.hpp>
#include <hipbuf/detail/memory/hip_calls.hpp>
#include <hipbuf/detail/runtime/helper_streams.hpp>
#include <mutex>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail::checking {

/// Queues the poisoning of device memory on a stream of the current device.
inline void poison(std::byte* base, std::size_t bytes, const stream_info& s, call_site where) {
  set_memory(base, bytes, reinterpret_cast<const std::byte*>(poison_bytes), sizeof poison_bytes, s, where);
}

/// Whether other buffers of a graph may have the same bytes, at other times of its launch.
inline bool may_be_shared(const allocation& record) noexcept {
  return record.source->traits.in_graph && record.kind == memory_kind::device;
}

/// A copy of the zones below and above a buffer.
struct zones {
  static constexpr std::size_t size = observer::guard_bytes;
  std::byte below[size];
  std::byte above[size];
  std::byte padding[size];  ///< The start of what follows the last element of a pitched buffer.

  static std::size_t padding_bytes(const buffer_info& b) noexcept { return std::min(b.padding, size); }
  static const std::byte* padding_start(const buffer_info& b) noexcept { return b.data + b.bytes - b.padding; }

  /// Queues their download on a stream of the current device: as two rows of one copy, if AMD allows that pitch.
  void queue_read(const buffer_info& b, const stream_info& s) {
    queue_copy(padding, padding_start(b), padding_bytes(b), hipMemcpyDeviceToHost, s, {});
    const std::size_t pitch = size + b.bytes;
    if (pitch % 4 == 0 && pitch < INT32_MAX && within_mapping(b.data - size, pitch + size) == pitch + size) {
      return check_call(hipMemcpy2DAsync(this, size, b.data - size, pitch, size, 2, hipMemcpyDeviceToHost, s.native),
                        "hipMemcpy2DAsync", {});
    }
    queue_copy(below, b.data - size, size, hipMemcpyDeviceToHost, s, {});
    queue_copy(above, b.data + b.bytes, size, hipMemcpyDeviceToHost, s, {});
  }

  /// Blames the damaged byte that is nearest to the buffer.
  void verify(const buffer_info& b, call_site where) const {
    // Padding that is overwritten to its end was meant to be, as by a memset of whole rows.
    const std::size_t n = padding_bytes(b);
    for (std::size_t i = 0; i < n && is_poison(padding[n - 1], padding_start(b) + n - 1); ++i) {
      if (!is_poison(padding[i], padding_start(b) + i))
        return found_overrun(b, as_signed(b.bytes - b.padding + i), where);
    }
    for (std::size_t i = 0; i < size - sizeof poison_bytes; ++i) {  // the poison ends on a whole word
      if (!is_poison(above[i], b.data + b.bytes + i)) return found_overrun(b, as_signed(b.bytes + i), where);
      if (!is_poison(below[size - 1 - i], b.data - 1 - i)) return found_overrun(b, -1 - as_signed(i), where);
    }
  }
};

/// A pool's idle device memory is kept poisoned, by poisoning each new chunk and each freed block. So a pooled
/// allocation costs nothing, and a free one pass over the block.
class guard_checker {
 public:
  /// Makes sure that a new buffer and its zones hold the poison. False if that cannot be done now.
  [[gnu::cold]] bool prepare(allocation& record, call_site where) {
    const device_scope scope(record.device, where);
    start(record.device, where);
    if (record.kind == memory_kind::pinned) {
      fill_on_host(record.base, record.bytes, {poison_bytes, sizeof poison_bytes});
    } else if (!record.is_stream_ordered() || record.kind == memory_kind::managed) {
      poison_now(record, where);
    } else if (idle_memory_unpoisoned_ || !record.source->traits.caches) {
      const stream_info own = record.source->stream_of(record);
      if (record.has_users() || is_capturing(own, where)) return false;  // a foreign user has its wait already
      poison(record.base, record.bytes, own, where);
    }
    return true;
  }

  /// Checks the zones of a buffer that no work is writing.
  [[gnu::cold]] void inspect(const allocation& record, const buffer_info& b, call_site where) {
    zones found;
    fetch(record, found.below, b.data - zones::size, zones::size, where);
    fetch(record, found.above, b.data + b.bytes, zones::size, where);
    if (b.padding != 0) fetch(record, found.padding, zones::padding_start(b), zones::padding_bytes(b), where);
    found.verify(b, where);
  }

  /// Whether up to 16 bytes of a live buffer, which no work is writing, hold the poison.
  [[gnu::cold]] bool holds_poison(const buffer_info& b, std::size_t offset, std::size_t n, call_site where) {
    std::byte found[16];
    fetch(*b.tag.record, found, b.data + offset, n, where);
    while (n != 0 && is_poison(found[n - 1], b.data + offset + n - 1)) --n;
    return n == 0;
  }

  /// Poisons device or managed memory that no work is using.
  [[gnu::cold]] void poison_now(const allocation& record, call_site where) {
    const device_scope scope(record.device, where);
    const stream_info s = immediate_streams_.on(record.device, where);
    poison(record.base, record.bytes, s, where);
    wait_for_stream(s, where);
  }

  /// Queues the check and the poisoning of a pooled device block that is being freed, behind all its work.
  [[gnu::cold]] void check_and_poison_later(allocation& record, const buffer_info& b, bool guarded) {
    if (!guarded && may_be_shared(record)) return;
    try {
      if (queue_free_check(record, b, guarded)) return;
    } catch (...) {
      report_current_exception();
    }
    if (!may_be_shared(record)) idle_memory_unpoisoned_ = true;
  }

  [[nodiscard]] bool idle_memory_is_poisoned() const noexcept { return !idle_memory_unpoisoned_; }

  /// Reports on the freed blocks whose zones have arrived or, with `wait`, on all.
  void collect(bool wait) {
    if (pending_ == 0) return;
    const relaxed_capture relaxed;
    const std::lock_guard lock(lock_);
    collect_locked(wait ? capacity : 0);
  }

  [[gnu::cold]] void shut_down() {
    collect(true);
    immediate_streams_.shut_down();
    waiting_streams_.shut_down();
    const std::lock_guard lock(lock_);
    for (slot& s : slots_) s.event.reset();
    if (pinned_ == nullptr) return;
    const device_scope scope(pinned_device_);
    hip_free(memory_kind::pinned, std::exchange(pinned_, nullptr));
  }

 private:
  /// The frees that may be unchecked at once. One more waits for the oldest.
  static constexpr std::size_t capacity = 512;

  struct slot {
    buffer_info buffer;
    stream_info stream;
    handle keep;  ///< See events_read_their_stream.
    handle event;
    zones* found = nullptr;  ///< Null in a vacant slot.
  };

  /// Copies part of an allocation to the host now, whatever is queued.
  void fetch(const allocation& record, std::byte* to, const std::byte* from, std::size_t bytes, call_site where) {
    if (record.kind == memory_kind::pinned) return void(std::memcpy(to, from, bytes));
    const device_scope scope(record.device, where);
    const stream_info s = immediate_streams_.on(record.device, where);
    queue_copy(to, from, bytes, hipMemcpyDeviceToHost, s, where);
    try {
      wait_for_stream(s, where);
    } catch (...) {
      wait_ignoring_errors(s);
      throw;
    }
  }

  void start(int device, call_site where) {
    const std::lock_guard lock(lock_);
    if (pinned_ != nullptr) return;
    pinned_ = reinterpret_cast<zones*>(try_hip_allocate(memory_kind::pinned, capacity * sizeof(zones), where));
    pinned_device_ = device;
  }

  bool queue_free_check(allocation& record, const buffer_info& b, bool guarded) {
    const device_scope scope(record.device, {});
    const relaxed_capture relaxed;
    stream_info s = record.source->stream_of(record);
    if (is_captured(covering_stream(s), {})) return false;
    handle keep;
    // Its own stream must not be held up by the others, so one of ours waits for them all, and the pool for that.
    if (record.has_users() || s.foreign() || !keep_alive(s, keep)) {
      const stream_info own = std::exchange(s, waiting_streams_.on(record.device, {}));
      for (const stream_info& user : record.users) {
        if (is_captured(covering_stream(user), {})) return false;
        order_unobserved(s, covering_stream(user), {});
      }
      order_unobserved(s, covering_stream(own), {});
      list_user(record, s);
      keep_alive(s, keep);
    }
    if (guarded) read_later(b, s, keep);
    if (!may_be_shared(record)) poison(record.base, record.bytes, s, {});
    if (s.state->closing) wait_for_stream(s, {});  // once it has closed, any stream may be given the block
    return true;
  }

  void read_later(const buffer_info& b, const stream_info& s, const handle& keep) {
    const std::lock_guard lock(lock_);
    if (pending_ >= capacity / 2) collect_locked(pending_ == capacity ? 1 : 0);
    if (pending_ == capacity) return;  // a capture hides the oldest, so this block goes unchecked
    std::size_t i = 0;
    while (slots_[i].found != nullptr) ++i;
    slot& vacant = slots_[i];
    zones* const found = pinned_ != nullptr ? &pinned_[i] : &pageable_[i];
    if (!vacant.event || vacant.stream.device != s.device) vacant.event = make_event(s.device, {}, false);
    vacant.stream = s;
    try {
      found->queue_read(b, s);
      check_call(hipEventRecord(as_event(vacant.event), s.native), "hipEventRecord", {});
    } catch (...) {
      wait_ignoring_errors(s);
      throw;
    }
    vacant.buffer = b;
    vacant.keep = keep;
    vacant.found = found;
    queue_[pending_++] = &vacant;
  }

  /// Waits for the oldest `awaited`, and asks after the others.
  void collect_locked(std::size_t awaited) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < pending_; ++i) {
      slot& s = *queue_[i];
      bool behind = false;  // a stream's later frees need no asking
      for (std::size_t k = kept; k > 0 && !behind; --k) behind = queue_[k - 1]->stream == s.stream;
      or_report([&] {
        hipEvent_t event = as_event(s.event);
        behind = behind || events_are_unreadable(s.stream, {});
        if (!behind && i < awaited) wait_for_event(event, {});
        behind = behind || (i >= awaited && !check_query(hipEventQuery(event), "hipEventQuery", {}));
        if (!behind) s.found->verify(s.buffer, s.buffer.freed_at);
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

  helper_streams immediate_streams_{helper_streams::urgent};    ///< The host waits for these.
  helper_streams waiting_streams_{helper_streams::background};  ///< These wait for the users of freed blocks.
  /// A block went back to its pool without the poison, so every block gets it when it is handed out too.
  std::atomic<bool> idle_memory_unpoisoned_{false};
  std::atomic<std::size_t> pending_{0};
  std::mutex lock_;  ///< Guards the rest.
  zones* pinned_ = nullptr;
  int pinned_device_ = 0;
  slot slots_[capacity];
  slot* queue_[capacity] = {};  ///< Those in use, from the oldest.
  zones pageable_[capacity];    ///< For when no pinned memory can be had.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::checking
