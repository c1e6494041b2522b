/// @file
/// Streams: `stream` owns one, and `stream_ref` refers to one.
#pragma once

#include <concepts>
#include <hipbuf/event.hpp>
#include <string>
#include <type_traits>
#include <utility>

namespace hipbuf {

/// How to make a stream.
struct stream_options {
  /// Shown in messages.
  std::string name{};  // NOLINT(readability-redundant-member-init): lets callers omit it without a warning
  /// A hint, clamped to stream::priority_range(). Lower numbers run first.
  int priority = 0;
  /// Whether to leave the stream unordered against the null stream.
  bool non_blocking = false;
};

/// The priorities that a device tells apart.
struct priority_bounds {
  int lowest = 0;   ///< The least urgent, which is the larger number.
  int highest = 0;  ///< The most urgent.
};

/// Refers to a stream, ours or foreign, without owning it. Members that use the stream throw usage_error if it is
/// empty or was ours and has been destroyed, and hip_error if the runtime fails.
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

  /// Waits until all its work is complete.
  void synchronize(call_site where = call_site::here()) const { detail::synchronize_stream(open(where), where); }

  /// Whether all its work is complete.
  [[nodiscard]] bool is_done(call_site where = call_site::here()) const {
    const detail::device_scope scope(open(where).device, where);
    if (!detail::check_query(hipStreamQuery(info_.native), "hipStreamQuery", where)) return false;
    detail::note_drained(info_, where);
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
    detail::check_call(hipStreamWaitEvent(info_.native, detail::as_event(point.event), 0), "hipStreamWaitEvent", where);
    if (detail::observer* const w = detail::watcher()) w->stream_waited(info_, point.mark_for(*w));
  }

  /// Makes later work on this stream come after all that is now queued on `other`. The host does not wait.
  void wait(const stream_ref& other, call_site where = call_site::here()) const {
    detail::order_after(open(where), other.open(where), where);
  }

  /// Calls `function` on a thread of the runtime once the work before it is complete; later work waits for it.
  /// It must not call HIP or hipbuf, but it may own buffers: it is destroyed on a thread that next waits or polls.
  /// What it throws goes to the error handler.
  /// @throws usage_error if the stream is being captured, since the function can run only once.
  template <class Function>
    requires std::invocable<std::decay_t<Function>&>
  void enqueue(Function&& function, call_site where = call_site::here()) const {
    const detail::device_scope scope(open(where).device, where);
    if (detail::is_capturing(info_, where)) {
      detail::fail<usage_error>(where, "a host callback cannot be captured into a graph");
    }
    if (detail::observer* const w = detail::watcher()) w->calling_back(info_, where);
    detail::enqueue_host_task(detail::make_host_task(std::forward<Function>(function)), info_.native, where);
  }

  /// Whether both refer to the same stream.
  friend bool operator==(const stream_ref& a, const stream_ref& b) noexcept { return a.info_ == b.info_; }

 private:
  friend class stream;

  const detail::stream_info& open(call_site where) const {  // NOLINT(modernize-use-nodiscard): it is also a check
    detail::require_open(info_, where);
    return info_;
  }

  detail::stream_info info_;
};

namespace detail {
/// A call site that takes two conversions to supply, so that a constructor can default it and convert from nothing.
struct implicit_site {
  implicit_site(call_site site) noexcept : where(site) {}
  call_site where;
};
}  // namespace detail

/// Owns a stream. Destroying it waits for its work, on every platform.
class stream : public stream_ref {
 public:
  /// An ordinary stream on the current device.
  /// @throws hip_error if the runtime fails, as do the other constructors.
  stream(detail::implicit_site site = call_site::here()) : stream(stream_options{}, site.where) {}

  /// A stream on the current device.
  explicit stream(const stream_options& options, call_site where = call_site::here())
      : stream(hipbuf::device::current(where), options, where) {}

  /// A stream on that device.
  explicit stream(hipbuf::device d, const stream_options& options = {}, call_site where = call_site::here())
      : stream_ref(detail::from_parts{},
                   detail::open_stream(d.id(), options.priority, options.non_blocking, options.name.c_str(), where)) {}

  /// Leaves `other` empty. References to it now refer to this stream.
  stream(stream&& other) noexcept : stream_ref(detail::from_parts{}, std::exchange(other.info_, {})) {}
  /// Destroys this stream, and leaves `other` empty.
  stream& operator=(stream&& other) noexcept {
    detail::close_stream(std::exchange(info_, std::exchange(other.info_, {})));
    return *this;
  }
  ~stream() { detail::close_stream(info_); }

  /// The priorities that a device tells apart.
  /// @throws hip_error if the runtime fails.
  [[nodiscard]] static priority_bounds priority_range(hipbuf::device d = hipbuf::device::current(),
                                                      call_site where = call_site::here()) {
    const detail::device_scope scope(d.id(), where);
    priority_bounds bounds;
    detail::check_call(hipDeviceGetStreamPriorityRange(&bounds.lowest, &bounds.highest),
                       "hipDeviceGetStreamPriorityRange", where);
    return bounds;
  }
};

inline void event::record(const stream_ref& s, call_site where) {
  const std::lock_guard lock(lock_);
  state_.record(info_of(s), where);
}

}  // namespace hipbuf
