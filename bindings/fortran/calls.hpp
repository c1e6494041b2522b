// Calls hipbuf.h on behalf of Fortran.
#pragma once

#include "array.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {

/// In place of the id of an optional stream or pool.
inline constexpr std::uint64_t absent = UINT64_MAX;

/// Stands for a failure of hipbuf.h's, whose message is kept already.
struct failed {
  hipbuf_status status;
};

/// Calls a function of hipbuf.h on behalf of the caller's place.
template <class Function, class... Arguments>
void call(call_site where, Function function, Arguments... arguments) {
  c::next_site = where;
  if (const hipbuf_status status = function(arguments...); status != HIPBUF_SUCCESS) throw failed{status};
}

/// Has the message of a failure end with the array's name, if it has one.
inline int named(hipbuf_status status, const char* name) noexcept {
  if (status != HIPBUF_SUCCESS && name != nullptr) c::name_in_last_error(name);
  return status;
}

/// Gives the status of the exception being caught.
[[gnu::cold]] inline int status_of_failure(const char* name, call_site where) noexcept {
  c::next_site = {};
  try {
    throw;
  } catch (const failed& f) {
    return named(f.status, name);
  } catch (...) {
    return named(c::status_of_exception(where), name);
  }
}

/// The body of a function that a call ends with.
template <class Action>
int status_for(const char* name, Action action) noexcept {
  const call_site where = std::exchange(c::next_site, {});
  try {
    return action(where), 0;
  } catch (...) {
    return status_of_failure(name, where);
  }
}

/// The body of one that comes before that, and leaves it the caller's place.
template <class Action>
int status_so_far(Action action) noexcept {
  const call_site where = c::next_site;
  try {
    return action(where), 0;
  } catch (...) {
    return status_of_failure(nullptr, where);
  }
}

/// Calls the form of a function that `stream` and `async` ask for.
template <class Waiting, class Queueing, class... Arguments>
void in_order(std::uint64_t stream, bool async, call_site where, Waiting waiting, Queueing queueing,
              Arguments... arguments) {
  const hipbuf_stream s{stream};
  if (async && stream == absent) fail<usage_error>(where, "an async call needs a stream");
  async ? call(where, queueing, arguments..., s) : call(where, waiting, arguments..., stream != absent ? &s : nullptr);
}

inline hipbuf_memory memory_at(const void* address, call_site where) {
  hipbuf_memory memory{};
  int device = 0;
  const call_site pending = c::next_site;
  call(where, hipbuf_identify, address, &memory, &device);
  c::next_site = pending;
  return memory;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
