/// @file
/// A reference to a stream, with all that can be done on one.
#pragma once

#include <concepts>
#include <hipbuf/detail/memory/api.hpp>
#include <hipbuf/event.hpp>
#include <string>
#include <type_traits>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Refers to a stream, ours or foreign, without owning it. Members that use the stream throw usage_error if it is
/// empty or was ours and has been destroyed, or if they would spoil a capture, and hip_error if the runtime fails.
class stream_ref {
 public:
  /// Refers to nothing.
  stream_ref() noexcept = default;

  /// Borrows a raw stream of that device; `nullptr` is its null stream. The caller keeps a foreign stream alive
  /// while buffers or events use it. The handle of a hipbuf::stream gives a reference to that stream.
  explicit stream_ref(hipStream_t native, hipbuf::device d, call_site where = call_site::here())
      : info_(detail::find_stream(native, d.id(), where)) {}

  /// @cond
  stream_ref(detail::from_parts, const detail::stream_info& info) noexcept : info_(info) {}
  friend const detail::stream_info& info_of(const stream_ref& s) noexcept { return s.info_; }
  /// @endcond

  /// Whether it refers to a stream that, as far as the library knows, still exists.
  explicit operator bool() const noexcept { return info_.device >= 0 && !info_.closed(); }

  /// The raw handle.
  [[nodiscard]] hipStream_t native(call_site where = call_site::here()) const { return open(where).native; }
  /// The device that it runs on.
  [[nodiscard]] hipbuf::device device(call_site where = call_site::here()) const {
    return {detail::from_parts{}, open(where).device};
  }
  /// The name that it was given; "" for a foreign stream.
  [[nodiscard]] std::string name(call_site where = call_site::here()) const { return detail::stream_name(open(where)); }
  /// Whether it is unordered against the null stream.
  [[nodiscard]] bool is_non_blocking(call_site where = call_site::here()) const { return !open(where).ordinary; }

  /// The priority that the runtime gave it.
  [[nodiscard]] int priority(call_site where = call_site::here()) const {
    const detail::device_scope scope(open(where).device, where);
    int value = 0;
    if (info_.native != nullptr && info_.native != hipStreamPerThread) {
      detail::check_call(hipStreamGetPriority(info_.native, &value), "hipStreamGetPriority", where);
    }
    return value;
  }

  /// Waits until all its work is complete. Inside a resource's `deallocate` it throws nothing.
  /// @throws what its work has left behind: a callback's exception, or the bounds_error of a gather or scatter.
  void synchronize(call_site where = call_site::here()) const { detail::synchronize_for_program(info_, where); }

  /// Whether all its work is complete.
  [[nodiscard]] bool is_done(call_site where = call_site::here()) const {
    const detail::device_scope scope(open(where).device, where);
    detail::require_uncaptured(info_, "is_done", where);
    {
      const detail::relaxed_capture relaxed(where);
      const hipError_t status = hipStreamQuery(info_.native);
      if (detail::is_refused_by_capture(status)) {
        detail::fail<usage_error>(where, "this runtime cannot poll a stream while another is being captured");
      }
      if (!detail::check_query(status, "hipStreamQuery", where)) return false;
    }
    detail::note_drained(info_, where);
    detail::raise_faults(info_, where);
    return true;
  }

  /// A new event at the current end of the stream.
  [[nodiscard]] event record(call_site where = call_site::here()) const {
    event e;
    e.record(*this, where);
    return e;
  }

  /// Makes later work on this stream come after `e`, which may be of another device. The host does not wait.
  void wait(const event& e, call_site where = call_site::here()) const {
    open(where);
    const detail::recording point = e.snapshot();
    if (!point.event) return;
    const detail::device_scope scope(info_.device, where);
    if (point.recorded && !point.borrowed) {
      point.require_visible(where);
      detail::require_same_capture(info_, point.capture, where);
    } else {
      detail::require_queueable(info_, "wait", where);
    }
    if (point.captured_point && !point.borrowed && detail::is_capturing(info_, where)) {
      detail::follow_captured_point(info_, point.captured_point, where);
    } else {
      detail::check_call(hipStreamWaitEvent(info_.native, detail::as_event(point.event), 0), "hipStreamWaitEvent",
                         where);
    }
    if (!point.borrowed && !point.exposed) detail::note_followed(info_, point.place);
    note_if_captured(where);
    if (detail::stream_observer* const w = detail::active_stream_observer())
      w->stream_waited(info_, point.mark_for(*w));
  }

  /// Makes later work on this stream come after all that is now queued on `other`. The host does not wait.
  void wait(const stream_ref& other, call_site where = call_site::here()) const {
    detail::stream_point point;
    if (open(where) != other.open(where)) {
      const detail::device_scope there(other.info_.device, where);
      const unsigned long long awaited = detail::capture_of(other.info_, "wait", where);
      const detail::device_scope here(info_.device, where);
      detail::require_same_capture(info_, awaited, where);
      if (awaited == 0) point = detail::new_point(other.info_);
    }
    detail::order_after(info_, other.info_, where);
    detail::note_followed(info_, point);
    note_if_captured(where);
  }

  /// Calls `function` on a thread of the runtime once the work before it is complete; later work waits for it.
  /// It must not call HIP or hipbuf, but it may own and drop the library's objects, which a thread that next waits or
  /// polls then frees. What it throws comes from the stream's next wait.
  /// @throws usage_error if the stream is being captured, since the function can run only once.
  template <class Function>
    requires std::invocable<std::decay_t<Function>&>
  void enqueue(Function&& function, call_site where = call_site::here()) const {
    const detail::device_scope scope(open(where).device, where);
    if (detail::is_capturing(info_, where)) {
      detail::fail<usage_error>(where, "a host callback cannot be captured into a graph");
    }
    auto task = detail::make_host_task(std::forward<Function>(function));
    if constexpr (std::is_class_v<std::remove_reference_t<Function>>) {
      detail::track_embedded_memory(__builtin_addressof(task->body), sizeof task->body, info_,
                                    detail::work_kind::callback, where);
    }
    if (detail::stream_observer* const w = detail::active_stream_observer()) w->calling_back(info_, where);
    detail::note_work(info_);
    detail::enqueue_host_task(std::move(task), info_, where);
  }

  /// Whether both refer to the same stream.
  friend bool operator==(const stream_ref& a, const stream_ref& b) noexcept { return a.info_ == b.info_; }

 private:
  friend class stream;

  const detail::stream_info& open(call_site where) const {  // NOLINT(modernize-use-nodiscard): it is also a check
    detail::require_open(info_, where);
    return info_;
  }

  void note_if_captured(call_site where) const {
    if (detail::recorder* const graph = detail::recorder_of(info_, where)) graph->record_stream(info_);
  }

  detail::stream_info info_;
};

inline void event::record(const stream_ref& s, call_site where) {
  const std::lock_guard lock(lock_);
  state_.record(info_of(s), where);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
