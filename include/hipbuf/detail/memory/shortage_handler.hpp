// Asks the program for memory that the library cannot find.
//
// The handler may do anything, also to the operands of the call that ran short. So it is never called from inside one.
// The failure unwinds the call, which like any refused call has changed nothing, and then the call starts afresh.
#pragma once

#include <atomic>
#include <hipbuf/detail/runtime/device_scope.hpp>
#include <hipbuf/detail/runtime/foreign_code.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// An out_of_memory that the handler is to hear of.
struct HIPBUF_DETAIL_SHARED shortage_error final : out_of_memory {
  shortage_error(const std::string& message, call_site site, int short_device, std::size_t wanted)
      : out_of_memory(message, site), device(short_device), bytes(wanted) {}

  int device;
  std::size_t bytes;
};

/// Null unless a handler was ever set.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<bool (*)(int device, std::size_t bytes)> ask_shortage_handler{
    nullptr};

inline bool handler_gives_another_try(const shortage_error& lack) {
  const auto ask = ask_shortage_handler.load();
  return ask != nullptr && inside_resource == resource_call::none && ask(lack.device, lack.bytes);
}

/// Gives `attempt(stream, is_retry)`, for as many tries as the handler asks for. Only the outermost part of a public
/// call does this. `s` may be null, and is copied, since the handler may destroy the object that holds it.
template <class Attempt>
auto with_shortage_handler(const stream_info* s, call_site where, Attempt attempt) {
  const stream_info kept = s != nullptr ? *s : stream_info{};
  for (bool is_retry = false;; is_retry = true) {
    try {
      return attempt(s != nullptr ? &kept : nullptr, is_retry);
    } catch (const shortage_error& lack) {
      if (!handler_gives_another_try(lack)) throw;
    }
    if (s != nullptr) require_open(kept, where);
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
