// Tells whether the calling thread is inside code of the program's that the library has called.
#pragma once

#include <hipbuf/detail/runtime/process.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

enum class resource_call : std::uint8_t { none, allocate, deallocate };

/// A resource may call us in turn, while its source holds a lock. So what frees memory is left until later: destroying
/// finished tasks, and dealing with a shortage.
HIPBUF_DETAIL_SHARED inline constinit thread_local resource_call inside_resource = resource_call::none;

/// Sets that for a scope.
class resource_scope {
 public:
  explicit resource_scope(resource_call call) noexcept : before_(std::exchange(inside_resource, call)) {}
  resource_scope(const resource_scope&) = delete;
  resource_scope& operator=(const resource_scope&) = delete;
  ~resource_scope() { inside_resource = before_; }

 private:
  resource_call before_;
};

HIPBUF_DETAIL_SHARED inline constinit thread_local bool running_task = false;

/// Whether this is the runtime's thread for callbacks, which must not call HIP. Owners that are dropped there `defer`.
inline bool inside_callback(const process_state& state) noexcept {
  return state.queued_tasks.load(std::memory_order_relaxed) != 0 && running_task;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
