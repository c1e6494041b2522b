// What the library knows of a stream.
#pragma once

#include <atomic>
#include <cstdint>
#include <hipbuf/detail/base/failure.hpp>
#include <hipbuf/detail/base/spin_lock.hpp>
#include <memory>
#include <mutex>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct process_state;
struct stream_state;

/// Shares the ownership of a stream, event or module of HIP's, or of an observer's note.
using handle = std::shared_ptr<void>;

inline hipEvent_t as_event(const handle& event) noexcept { return static_cast<hipEvent_t>(event.get()); }

/// Names a stream without keeping it alive.
struct stream_info {
  hipStream_t native = nullptr;
  stream_state* state = nullptr;  ///< Null for a foreign stream.
  std::uint64_t id = 0;
  int device = -1;       ///< Negative where there is no stream.
  bool ordinary = true;  ///< Ordered against its device's null stream.

  [[nodiscard]] bool foreign() const noexcept { return state == nullptr; }
  /// Whether the stream was ours and has been destroyed, which waited for all its work.
  [[nodiscard]] bool closed() const noexcept;

  friend bool operator==(const stream_info& a, const stream_info& b) noexcept {
    return a.native == b.native && a.state == b.state && a.id == b.id && a.device == b.device;
  }
};

/// What a higher layer keeps for each stream. Entries are added at the head and stay until the stream closes, so
/// the list is read without a lock.
struct stream_attachment {
  stream_attachment* next = nullptr;
  /// Comes when the stream closes, and deletes the attachment.
  void (*close)(stream_attachment*) noexcept = nullptr;
};

/// See stream_points.hpp.
struct stream_point {
  const stream_state* stream = nullptr;
  std::uint64_t number = 0;
};

/// The shared state of a stream of ours. It is recycled and never freed, so a stale stream_info can still ask it.
struct stream_state {
  std::atomic<std::uint64_t> id{0};  ///< Unique in its process_state; 0 between streams.
  std::atomic<stream_attachment*> attachments{nullptr};
  std::atomic<bool> closing{false};         ///< Set before its last wait, which later work may miss.
  std::atomic<bool> in_own_capture{false};  ///< It is part of a capture that the library will end.
  std::atomic<bool> has_work{false};        ///< It was given a kernel or a callback of the program's.
  std::atomic<std::uint64_t> points{0};     ///< It goes on counting when the state is recycled.
  std::atomic<std::uint64_t> completed_point{0};
  process_state* made_in = nullptr;
  stream_state* next = nullptr;  ///< In the owner's list of all states.
  std::mutex attach_lock;        ///< Held while adding an attachment.
  spin_lock lock;                ///< Guards the rest.
  stream_info info;
  handle keep;
  handle marker;  ///< The event through which other streams wait for this one.
  std::string name;
  stream_point followed[8];  ///< The most recent first.
};

inline bool stream_info::closed() const noexcept {
  return state != nullptr && state->id.load(std::memory_order_acquire) != id;
}

inline void require_open(const stream_info& s, call_site where) {
  if (s.device < 0) fail<usage_error>(where, "the stream is empty: it was moved from, or never set");
  if (s.closed()) fail<usage_error>(where, "the stream_ref refers to a stream that has been destroyed");
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
