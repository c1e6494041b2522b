/// @file
/// The owner of a stream.
#pragma once

#include <hipbuf/stream_ref.hpp>
#include <string>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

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

namespace detail {
/// A call site that takes two conversions to supply, so that a constructor can default it and convert from nothing.
struct implicit_site {
  implicit_site(call_site site) noexcept : where(site) {}
  call_site where;
};
}  // namespace detail

/// Owns a stream. Destroying it waits for its work, on every platform. If it is being captured, the raw stream stays
/// until the capture is over.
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

}  // namespace hipbuf::inline HIPBUF_RELEASE
