// HIP's calls for graphs, which HIP 5.7 declares for NVIDIA only under nvcc.
#pragma once

#include <hipbuf/detail/runtime/capture.hpp>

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

#undef HIPBUF_DETAIL_GRAPH_CALL

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
