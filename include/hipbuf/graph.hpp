/// @file
/// Capturing a step once, and launching it as a whole.
///
/// Some runtimes refuse more than the library does during any capture, which gives a usage_error too: making a
/// managed_buffer, the first allocation of a `malloc_async` pool, and on AMD waiting for an event that was recorded on
/// the stream before its capture.
#pragma once

#include <concepts>
#include <hipbuf/detail/batch/api.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/stream.hpp>
#include <memory>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Work from `capture`. It knows every buffer that the work names, and holds the pooled ones that were made during the
/// capture, its batches' plans and its run-time kernels. It is move-only, and threads may launch it together.
/// Destroying it waits for its last launch.
class graph {
 public:
  /// An empty one, to assign to.
  graph() noexcept = default;
  /// Leaves `other` empty.
  graph(graph&& other) noexcept = default;
  /// Destroys this graph, and leaves `other` empty.
  graph& operator=(graph&& other) noexcept = default;
  ~graph() = default;

  /// @cond
  graph(detail::from_parts, std::shared_ptr<detail::captured_graph> state) noexcept : state_(std::move(state)) {}
  /// @endcond

  /// False if it was moved from, or never set.
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// Queues the work on any stream of the device that it was captured on, after the graph's earlier launches.
  /// @throws hazard_error if a buffer from outside the capture has been freed or resized.
  /// @throws usage_error if the graph or the stream is empty, or the stream is another device's or being captured.
  /// @throws hip_error if the runtime fails.
  void launch(const stream_ref& s, call_site where = call_site::here()) const {
    if (!state_) detail::fail<usage_error>(where, "the graph is empty: it was moved from, or never set");
    detail::require_open(info_of(s), where);
    state_->launch(info_of(s), where);
  }

 private:
  std::shared_ptr<detail::captured_graph> state_;
};

/// Calls `function`, and makes a graph of what it queues on `s` and on streams that wait for `s`. None of that runs
/// now. If the function throws, the capture ends and the streams are usable.
/// @throws usage_error if `s` is empty, the null stream or being captured, and hip_error if the runtime fails.
template <std::invocable Function>
[[nodiscard]] graph capture(const stream_ref& s, Function&& function, call_site where = call_site::here()) {
  detail::require_open(info_of(s), where);
  const auto work = [&] { (void)std::forward<Function>(function)(); };
  return {detail::from_parts{}, detail::capture_graph(detail::stream_info(info_of(s)), work, where)};
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
