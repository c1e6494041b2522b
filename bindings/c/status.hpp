// Turns exceptions into statuses, and keeps each thread's place and message.
#pragma once

#include <hipbuf/hipbuf.h>

#include <hipbuf/detail/base/failure.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {

class invalid_handle : public error {
 public:
  explicit invalid_handle(const std::string& message, call_site where) : error(message, where) {}
};

/// What hipbuf_at has left for the thread's next call.
inline constinit thread_local call_site next_site;

/// Keeps the message of the exception being caught, and gives its status.
hipbuf_status status_of_exception(call_site where) noexcept;

/// A copy of `text` that lasts, which is the same for the same text. Their number has a bound.
const char* lasting_text(const char* text);

/// Has the last message say which array it is about.
void name_in_last_error(const char* name) noexcept;

/// Whether a handle of any type stands for an object. This sets no message.
bool exists(std::uint64_t id) noexcept;

/// A new buffer of `count` elements from the source of `old`, to which its streams pass. Its elements have no set
/// value.
hipbuf_status allocate_successor(hipbuf_buffer old, std::size_t count, const hipbuf_stream* s, hipbuf_buffer* fresh);

/// A line for each of the largest holders of memory.
std::string largest_holders();

/// The body of every call. `action` takes the caller's place.
template <class Action>
hipbuf_status status_of(Action action) noexcept {
  const call_site where = std::exchange(next_site, {});
  try {
    action(where);
    return HIPBUF_SUCCESS;
  } catch (...) {
    return status_of_exception(where);
  }
}

/// What a parameter points to.
template <class T>
T& required(T* pointer, const char* parameter, call_site where) {
  if (pointer == nullptr) fail<usage_error>(where, "the argument for %s is null", parameter);
  return *pointer;
}

/// A call that gives one value, which `action` computes.
template <class T, class Action>
hipbuf_status give(T* result, Action action) noexcept {
  return status_of([&](call_site where) {
    T& place = required(result, "the result", where);
    place = action(where);
  });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
