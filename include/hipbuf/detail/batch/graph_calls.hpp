// HIP's calls for graphs, which HIP 5.7 declares for NVIDIA only under nvcc.
#pragma once

#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/captured_point.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

#if defined(__HIP_PLATFORM_NVIDIA__)
#define HIPBUF_DETAIL_GRAPH_CALL(name, ...) hipCUDAErrorTohipError(cuda##name(__VA_ARGS__))
#else
#define HIPBUF_DETAIL_GRAPH_CALL(name, ...) hip##name(__VA_ARGS__)
#endif

/// In the relaxed mode, which forbids nothing to other threads and streams.
inline hipError_t begin_capture(hipStream_t s) noexcept {
  return HIPBUF_DETAIL_GRAPH_CALL(StreamBeginCapture, s, hipStreamCaptureModeRelaxed);
}
inline hipError_t end_capture(hipStream_t s, hipGraph_t* graph) noexcept {
  const relaxed_capture relaxed;
  return HIPBUF_DETAIL_GRAPH_CALL(StreamEndCapture, s, graph);
}
inline void spoil_capture(hipStream_t s) noexcept {
  (void)hipStreamSynchronize(s);
  (void)hipGetLastError();
}

inline hipError_t instantiate_graph(hipGraphExec_t* result, hipGraph_t graph) noexcept {
#if defined(__HIP_PLATFORM_NVIDIA__)
  return HIPBUF_DETAIL_GRAPH_CALL(GraphInstantiateWithFlags, result, graph, 0);
#else
  return hipGraphInstantiate(result, graph, nullptr, nullptr, 0);
#endif
}
inline hipError_t launch_graph(hipGraphExec_t graph, hipStream_t s) noexcept {
  return HIPBUF_DETAIL_GRAPH_CALL(GraphLaunch, graph, s);
}
inline hipError_t destroy_graph(void* graph) noexcept {
  const relaxed_capture relaxed;
  return HIPBUF_DETAIL_GRAPH_CALL(GraphDestroy, static_cast<hipGraph_t>(graph));
}
/// On NVIDIA, this would spoil a capture that is not relaxed.
inline hipError_t destroy_executable_graph(void* graph) noexcept {
  const relaxed_capture relaxed;
  return HIPBUF_DETAIL_GRAPH_CALL(GraphExecDestroy, static_cast<hipGraphExec_t>(graph));
}

/// Follows an end that failed. Before ROCm 7.14 that resets no stream, and they point at the deleted graph. Ending
/// another capture resets the first stream and all that had joined it.
inline void reset_captured_streams(hipStream_t s) noexcept {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  if (query_capture(s, &status) == hipSuccess && status != hipStreamCaptureStatusNone) {
    hipGraph_t empty = nullptr;
    if (status == hipStreamCaptureStatusActive) spoil_capture(s);  // it had a loose branch
    if (begin_capture(s) != hipSuccess) {                          // the runtime has kept the capture
      (void)end_capture(s, &empty);
      (void)begin_capture(s);
    }
    forget_captured_point(s);
    if (end_capture(s, &empty) == hipSuccess && empty != nullptr) (void)destroy_graph(empty);
  }
  (void)hipGetLastError();
}

#undef HIPBUF_DETAIL_GRAPH_CALL

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
