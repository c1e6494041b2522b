// The one way in for every copy and fill: it chooses the stream, tracks the memory, queues the work and waits.
#pragma once

#include <hipbuf/detail/base/function_ref.hpp>
#include <hipbuf/detail/copy/call_options.hpp>
#include <hipbuf/detail/memory/shortage_handler.hpp>
#include <hipbuf/detail/memory/tracking.hpp>
#include <hipbuf/detail/runtime/helper_streams.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Queues a tracked operation on its stream, whose device is current, or does it now if it is `on_host`.
using enqueue_function = function_ref<void(const operation&)>;

/// Queues work in the order of the operation's stream, on a stream of another device. AMD may reroute a copy from a
/// stream of another device than its memory's, and lose its order.
inline void enqueue_elsewhere(const operation& op, int device, enqueue_function work) {
  const call_site where = op.where;
  // A stream that joins a capture stays in it to the end, so the shared helper must not.
  const bool captured = is_capturing(op.stream, where);
  const temporary_stream joining(captured ? open_stream(device, 0, true, "hipbuf", where) : stream_info{});
  operation running = op;
  running.stream = captured ? joining.info : helper_stream(device, where);
  try {
    order_unobserved(running.stream, op.stream, where);
    const device_scope there(device, where);
    work(running);
    order_unobserved(op.stream, running.stream, where);
  } catch (...) {
    wait_ignoring_errors(running.stream);  // nobody else would wait for what was queued before the failure
    throw;
  }
}

/// The device to work on located memory from: `preferred` if that holds some of it, and negative if any will do.
inline int device_for(std::span<const access> accesses, int preferred) noexcept {
  int device = preferred;
  for (const access& a : accesses) {
    const bool for_kernels = a.on_device() || (a.kind == memory_kind::pageable && a.memory.typed_device);
    if (a.kind != memory_kind::device && (!for_kernels || device >= 0)) continue;
    device = a.device;
    if (device == preferred) break;
  }
  return device;
}

/// Carries out an operation whose accesses are located.
inline void run_located(const call_options& how, std::span<access> accesses, enqueue_function work) {
  const call_site where = how.where;
  operation op{how.name, accesses, {}, where, how.intent, how.stream == nullptr};
  if (!op.streamless) op.stream = *how.stream;
  bool pageable = false;
  bool host_only = true;
  for (const access& a : accesses) {
    pageable = pageable || a.kind == memory_kind::pageable;
    host_only = host_only && !a.on_device();
  }
  const int device = device_for(accesses, op.stream.device);
  const bool wait = how.wait || pageable;
  op.on_host = host_only && wait;
  if (device < 0) {  // no stream and no device
    track_accesses(op);
    return work(op);
  }
  if (op.streamless) op.stream = null_stream(device);

  const device_scope scope(op.stream.device, where);
  const bool captured = (wait || host_only || op.stream.native == nullptr) && is_capturing(op.stream, where);
  if (captured && op.stream.native == nullptr) refuse_during_capture(op.stream, how.name, where);
  if (captured) {
    fail<usage_error>(where, "%s cannot be used while the stream is being captured: it %s", how.name,
                      how.wait   ? "waits"
                      : pageable ? "would wait for pageable memory"
                                 : "would run on the host");
  }
  if (op.on_host) synchronize_here(op.stream, where);
  track_accesses(op);
  op.waits = wait;
  try {
    if (op.on_host || device == op.stream.device) {
      work(op);
    } else {
      enqueue_elsewhere(op, device, work);
    }
    if (wait && !op.on_host) synchronize_here(op.stream, where);
  } catch (...) {
    if (wait) wait_ignoring_errors(op.stream);
    throw;
  }
  if (wait) raise_faults_after(op);
}

/// The same for work that allocates, so that the program's handler may come between two tries.
inline void run_allocating(call_options how, std::span<access> accesses, enqueue_function work) {
  with_shortage_handler(how.stream, how.where, [&](const stream_info* s, bool is_retry) {
    how.stream = s;
    for (const access& a : accesses) {
      if (is_retry && a.record != nullptr) require_current({a.record, a.generation}, how.name, how.where);
    }
    run_located(how, accesses, work);
  });
}

inline void locate_all(const call_options& how, std::span<access> accesses) {
  for (access& a : accesses) locate(a, how.name, how.stream != nullptr ? how.stream->device : -1, how.where);
}

/// Carries out a copy or a fill that allocates nothing. The last access is the destination.
inline void run_operation(const call_options& how, std::span<access> accesses, enqueue_function work) {
  locate_all(how, accesses);
  run_located(how, accesses, work);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
