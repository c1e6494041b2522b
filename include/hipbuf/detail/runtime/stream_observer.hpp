// What the library tells an observer about the order of work. With none, each hook is one branch.
#pragma once

#include <hipbuf/detail/runtime/stream_info.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct stream_observer {
  /// A host function of the user's is about to be queued. It may touch any host memory.
  virtual void calling_back(const stream_info& s, call_site where) = 0;
  /// Stands for all the work that comes before the current end of `s`. If that is `captured`, a wait for it orders only
  /// the work of the graph.
  [[nodiscard]] virtual handle mark(const stream_info& s, bool captured) = 0;
  /// Stands for all the work queued on a device.
  [[nodiscard]] virtual handle mark_device(int device) = 0;
  virtual void stream_waited(const stream_info& waiter, const handle& mark) = 0;
  virtual void host_waited(const handle& mark, call_site where) = 0;
  virtual void closed(const stream_info& s) = 0;
  /// Comes after the last global of the program is destroyed.
  virtual void program_ended() noexcept = 0;

 protected:
  ~stream_observer() = default;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
