// The library's own streams.
#pragma once

#include <hipbuf/detail/runtime/stream_close.hpp>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// One non-blocking stream of the library's own on each device that needs it.
class helper_streams final : public service {
 public:
  // On AMD the streams of one priority share a few hardware queues, in which one that waits holds up the others. These
  // keep clear of the program's streams at the usual priority.
  static constexpr int urgent = -1;
  static constexpr int background = 1;

  explicit helper_streams(int priority = 0) noexcept : priority_(priority) {}

  [[gnu::cold]] stream_info on(int device, call_site where) {
    const std::lock_guard lock(lock_);
    if (streams_[device].device < 0) streams_[device] = open_stream(device, priority_, true, "hipbuf", where);
    return streams_[device];
  }

  void shut_down() override {
    for (stream_info& s : streams_) close_stream(std::exchange(s, {}));
  }

 private:
  int priority_;
  std::mutex lock_;
  stream_info streams_[max_devices];
};

HIPBUF_DETAIL_SHARED inline stream_info helper_stream(int device, call_site where) {
  static auto* const helpers = start_service<helper_streams>();
  return helpers->on(device, where);
}

/// A stream that only waits for others.
HIPBUF_DETAIL_SHARED inline stream_info waiting_stream(int device, call_site where) {
  static auto* const helpers = start_service<helper_streams>(helper_streams::background);
  return helpers->on(device, where);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
