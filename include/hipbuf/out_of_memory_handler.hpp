/// @file
/// A last chance to free memory before `out_of_memory` is thrown.
#pragma once

#include <functional>
#include <hipbuf/detail/memory/shortage_handler.hpp>
#include <hipbuf/device.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Is told the device and the bytes of an allocation that cannot be served, and gives whether to try it again.
using out_of_memory_handler = std::function<bool(device, std::size_t)>;

namespace detail {

struct shortage_handler {
  std::mutex lock;
  std::shared_ptr<out_of_memory_handler> function;  ///< It may be replaced while it runs.
};

HIPBUF_DETAIL_SHARED inline shortage_handler& the_shortage_handler() {
  static auto* const one = new shortage_handler;
  return *one;
}

inline bool ask_handler(int id, std::size_t bytes) {
  static thread_local bool asking = false;
  std::unique_lock lock(the_shortage_handler().lock);
  const std::shared_ptr<out_of_memory_handler> handler = the_shortage_handler().function;
  lock.unlock();
  if (asking || !handler) return false;
  struct marker {
    ~marker() { asking = false; }
  } const inside;
  asking = true;
  const device_scope scope(id, {});
  return (*handler)({from_parts{}, id}, bytes);
}

}  // namespace detail

/// Sets the handler, or with an empty one removes it, and returns the one before. It is called on the allocating
/// thread, with no lock held, after the library has given back all that it can and for as long as it gives true. It
/// may do anything that the program may, and keeps its state from call to call. If it frees or resizes an operand of
/// the call that ran short, that call throws hazard_error. An allocation of its own that fails does not call it again.
/// What it throws goes to the caller.
inline out_of_memory_handler set_out_of_memory_handler(out_of_memory_handler handler) {
  auto shared = handler ? std::make_shared<out_of_memory_handler>(std::move(handler)) : nullptr;
  std::unique_lock lock(detail::the_shortage_handler().lock);
  detail::ask_shortage_handler = detail::ask_handler;
  shared.swap(detail::the_shortage_handler().function);
  lock.unlock();
  if (!shared) return {};
  return [before = std::move(shared)](device d, std::size_t bytes) { return (*before)(d, bytes); };
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
