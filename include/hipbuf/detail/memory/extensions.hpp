// What the core needs from the folders that plug into it, and leaves them to define. Each public header from which
// one of these can be reached includes its definition.
#pragma once

#include <atomic>
#include <hipbuf/detail/memory/observer.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The observer that the environment asks for, or null. The first call decides, and comes before any allocation.
HIPBUF_DETAIL_ENTRY HIPBUF_DETAIL_SHARED observer* start_observer(call_site where);

/// Stream-ordered device memory for the library's own use during one operation.
HIPBUF_DETAIL_ENTRY memory_source& scratch_source(int device);

/// What can be asked about all the memory that sources keep for reuse.
struct memory_caches {
  /// Has those that take that memory from a resource, which may be another of them, give back what is idle.
  virtual void release_borrowed(memory_kind kind, int device) = 0;
  /// What they hold of that memory, as a clause for an error's message.
  [[nodiscard]] virtual std::string describe(memory_kind kind, int device) = 0;

 protected:
  ~memory_caches() = default;
};

/// Null until there is such a source.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<memory_caches*> active_caches{nullptr};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
