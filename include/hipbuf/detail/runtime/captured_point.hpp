// Lets one branch of a capture come after another without waiting for an event.
//
// On AMD such a wait makes the waiter a child of the awaited stream. Ending the capture recurses through the children,
// so branches that have waited for each other overflow the stack. A stream that is in the capture already only needs
// the other's last nodes as dependencies.
#pragma once

#include <hipbuf/detail/runtime/capture.hpp>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

#if !defined(__HIP_PLATFORM_NVIDIA__) && (HIP_VERSION >= 50700000 || defined(HIPBUF_SIMULATOR))

/// The nodes that the next work on a stream of the current device would follow, if it is being captured.
inline handle captured_point_of(const stream_info& s, call_site where) {
  hipStreamCaptureStatus status{};
  unsigned long long id = 0;
  hipGraph_t graph = nullptr;
  const hipGraphNode_t* nodes = nullptr;
  std::size_t n = 0;
  check_call(hipStreamGetCaptureInfo_v2(s.native, &status, &id, &graph, &nodes, &n), "hipStreamGetCaptureInfo_v2",
             where);
  if (status != hipStreamCaptureStatusActive) return {};
  return std::make_shared<std::vector<hipGraphNode_t>>(nodes, nodes + n);
}

/// Has a stream of the current device, which is in the same capture, come after such a point.
inline void follow_captured_point(const stream_info& waiter, const handle& point, call_site where) {
  auto& nodes = *static_cast<std::vector<hipGraphNode_t>*>(point.get());
  if (nodes.empty()) return;
  check_call(
      hipStreamUpdateCaptureDependencies(waiter.native, nodes.data(), nodes.size(), hipStreamAddCaptureDependencies),
      "hipStreamUpdateCaptureDependencies", where);
}

inline void forget_captured_point(hipStream_t s) noexcept {
  (void)hipStreamUpdateCaptureDependencies(s, nullptr, 0, hipStreamSetCaptureDependencies);
}

inline constexpr bool has_captured_points = true;

#else

inline handle captured_point_of(const stream_info& /*s*/, call_site /*where*/) { return {}; }
inline void follow_captured_point(const stream_info& /*waiter*/, const handle& /*point*/, call_site /*where*/) {}
inline void forget_captured_point(hipStream_t /*s*/) noexcept {}

inline constexpr bool has_captured_points = false;

#endif

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
