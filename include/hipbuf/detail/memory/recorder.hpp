// What the library tells a graph of its own while that is being captured.
#pragma once

#include <atomic>
#include <hipbuf/detail/memory/operation.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct recorder {
  /// Takes the place of tracking an operation, and may refuse it.
  virtual void record(const operation& op) = 0;
  /// Work on `s` may use that memory in some way.
  virtual void record_use(allocation& record, const stream_info& s, call_site where) = 0;
  /// The stream has joined the capture.
  virtual void record_stream(const stream_info& s) = 0;
  /// Whether that memory was allocated during the capture.
  [[nodiscard]] virtual bool holds(const allocation& record) = 0;
  /// Keeps something that the work needs for as long as the graph.
  virtual void keep(handle needed) = 0;
  /// Takes the place of an allocation from a stream-ordered source.
  [[nodiscard]] virtual placement allocate(memory_source& source, const request& asked, allocation* model) = 0;
  /// A buffer has moved, by a copy on `s`. The branches that used it may go on doing so.
  virtual void pass_streams(allocation& old, allocation& fresh, const stream_info& s, call_site where) = 0;
  /// Where its kernels leave an error.
  [[nodiscard]] virtual handle fault_slot() = 0;

 protected:
  ~recorder() = default;
};

/// All the graphs that are being captured.
struct open_recorders {
  [[nodiscard]] virtual recorder* of(const stream_info& s, call_site where) = 0;
  /// Whether one has work that writes the memory or, with `reads_too`, any work on it.
  [[nodiscard]] virtual bool have_work_on(const allocation& record, bool reads_too) = 0;
  /// A buffer with that tag has been resized where it is, so their work on it still holds.
  virtual void resized(view_tag before) noexcept = 0;

 protected:
  ~open_recorders() = default;
};

/// Null unless there is one.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<open_recorders*> active_recorders{nullptr};

/// The recorder of the graph that work on `s` would go into, or null.
inline recorder* recorder_of(const stream_info& s, call_site where) {
  open_recorders* const open = active_recorders.load(std::memory_order_acquire);
  return open != nullptr ? open->of(s, where) : nullptr;
}

/// Refuses a call that is to come after all the library's work on the memory, if some has yet to be launched.
inline void require_no_captured_work(const allocation& record, bool writes, const char* name, call_site where) {
  open_recorders* const open = active_recorders.load(std::memory_order_acquire);
  if (open == nullptr || !open->have_work_on(record, writes)) return;
  fail<usage_error>(where, "%s would run now, ahead of work on the same buffer that is being captured", name);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
