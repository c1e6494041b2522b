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
  /// Takes the place of `acquire` from a stream-ordered source.
  [[nodiscard]] virtual placement acquire(memory_source& source, const request& asked, allocation* model) = 0;
  /// Where its kernels leave an error.
  [[nodiscard]] virtual handle fault_slot() = 0;

 protected:
  ~recorder() = default;
};

/// Null unless such a graph is being captured.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<recorder* (*)(const stream_info&, call_site)> find_recorder{nullptr};

/// The recorder of the graph that work on `s` would go into, or null.
inline recorder* recorder_of(const stream_info& s, call_site where) {
  const auto find = find_recorder.load(std::memory_order_acquire);
  return find != nullptr ? find(s, where) : nullptr;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
