// Stream capture, and the graphs that it makes.
#pragma once

#include <algorithm>
#include <utility>

#include "streams.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// Whether a walk from `q` through the children comes back to a stream on its path.
inline bool has_cycle(const capture& c, const stream* q, std::vector<const stream*>& path) {
  if (std::find(path.begin(), path.end(), q) != path.end()) return true;
  path.push_back(q);
  for (auto [child, end] = c.children.equal_range(q); child != end; ++child) {
    if (has_cycle(c, child->second, path)) return true;
  }
  path.pop_back();
  return false;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail::hip {

inline hipError_t hipStreamBeginCapture(hipStream_t handle, hipStreamCaptureMode mode) {
  return api(__func__, plain, [&](session& s) {
    const auto q = resolve(s, handle);
    require(!q->is_null, hipErrorStreamCaptureUnsupported, "the null stream cannot be captured");
    const auto spoiled = q->capturing;
    require(spoiled == nullptr || (spoiled->ended && spoiled->members.front() == q), hipErrorIllegalState);
    q->capturing = std::make_shared<capture>(capture{{}, {q}, mode, &this_thread, ++s.m.last_capture_id});
    if (spoiled != nullptr) q->capturing->members = std::exchange(spoiled->members, {});  // so ending this resets them
    s.m.captures.push_back(q->capturing);
  });
}

inline hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t* result) {
  return api(__func__, releases, [&](session& s) {
    out(result) = nullptr;
    const auto q = resolve(s, handle);
    const auto ending = q->capturing;
    require(ending != nullptr && !ending->ended, hipErrorIllegalState);
    require(ending->members.front() == q, hipErrorStreamCaptureUnmatched);
    require(ending->mode == hipStreamCaptureModeRelaxed || ending->thread == &this_thread,
            hipErrorStreamCaptureWrongThread);
    for (const auto& branch : ending->members) {  // AMD then leaves the capture under way
      require(ending->invalidated || branch->capturing != ending ||
                  q->captured_so_far[branch.get()] == branch->captured_so_far[branch.get()],
              hipErrorStreamCaptureUnjoined);
    }
    std::vector<const stream*> path;
    const bool overflows = has_cycle(*ending, q.get(), path);
    ending->ended = ending->invalidated && s.m.tests.runtime.spoiled_captures_linger;
    ending->ended ? void(std::erase(s.m.captures, ending)) : end_capture(s, ending);
    require(!ending->invalidated, hipErrorStreamCaptureInvalidated);
    require(!overflows, hipErrorUnknown,
            "branches have waited for each other, which overflows the stack of AMD's runtime");
    s.m.graphs.add(result, {q->device, std::move(ending->tasks)});
  });
}

inline hipError_t hipStreamIsCapturing(hipStream_t handle, hipStreamCaptureStatus* status) {
  return api(__func__, plain, [&](session& s) { describe_capture(s, handle, status, nullptr); });
}

inline hipError_t hipStreamGetCaptureInfo(hipStream_t handle, hipStreamCaptureStatus* status, unsigned long long* id) {
  return api(__func__, plain, [&](session& s) { describe_capture(s, handle, status, id); });
}

inline hipError_t hipStreamGetCaptureInfo_v2(hipStream_t handle, hipStreamCaptureStatus* status, unsigned long long* id,
                                             hipGraph_t* /*graph*/, const hipGraphNode_t** nodes, std::size_t* count) {
  return api(__func__, plain, [&](session& s) {
    describe_capture(s, handle, status, id);
    const auto q = resolve(s, handle);
    if (q->capturing == nullptr || nodes == nullptr) return;
    capture& c = *q->capturing;
    *nodes = &c.node_handles.emplace_back(reinterpret_cast<hipGraphNode_t>(&c.nodes.emplace_back(q->captured_so_far)));
    out(count) = 1;
  });
}

/// Dependencies can be added, and not taken away.
inline hipError_t hipStreamUpdateCaptureDependencies(hipStream_t handle, hipGraphNode_t* nodes, std::size_t count,
                                                     unsigned /*flags*/ = 0) {
  return api(__func__, plain, [&](session& s) {
    const auto q = resolve(s, handle);
    require(q->capturing != nullptr, hipErrorIllegalState);
    for (std::size_t i = 0; i < count; ++i) follow(*q, *reinterpret_cast<const captured_point*>(nodes[i]));
  });
}

inline hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  // Going back from the relaxed mode gives something up, as a free does.
  const bool restores = this_thread.capture_mode == hipStreamCaptureModeRelaxed;
  return api(__func__, restores ? passive | releases : passive,
             [&](session&) { std::swap(out(mode), this_thread.capture_mode); });
}

inline hipError_t hipGraphInstantiate(hipGraphExec_t* result, hipGraph_t handle, hipGraphNode_t* /*error_node*/,
                                      char* /*log*/, std::size_t /*log_size*/) {
  return api(__func__, plain, [&](session& s) { s.m.executable_graphs.add(result, *s.m.graphs.at(handle)); });
}

inline hipError_t hipGraphLaunch(hipGraphExec_t handle, hipStream_t on) {
  return api(__func__, plain, [&](session& s) {
    const auto launched = s.m.executable_graphs.at(handle);
    const auto q = resolve(s, on);
    for (const auto& task : launched->tasks) enqueue(s, q, task);
  });
}

inline hipError_t hipGraphDestroy(hipGraph_t handle) {
  return api(__func__, releases, [&](session& s) { s.m.graphs.remove(handle); });
}

inline hipError_t hipGraphExecDestroy(hipGraphExec_t handle) {
  return api(__func__, releases | unsafe, [&](session& s) { s.m.executable_graphs.remove(handle); });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail::hip
