// The one interface through which an owner gets memory and returns it.
#pragma once

#include <atomic>
#include <cstddef>
#include <hipbuf/detail/runtime/process.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct allocation;

/// What an owner asks for.
struct request {
  std::size_t bytes = 0;
  std::size_t element = 1;
  std::size_t alignment = 1;
  call_site where;
  int device = -1;
  const stream_info* stream = nullptr;  ///< An open one, for a stream-ordered source.
  std::byte* existing = nullptr;        ///< The caller's memory, for a source that takes that over.
  bool may_wait = true;                 ///< A source may wait a little, to hold less memory.
  bool idle_only = false;               ///< A source that caches gives null rather than use or wait for the stream.
  bool optional = false;                ///< The caller can do without it, so the program is not asked to free any.
  const char* label = "";               ///< What the program calls the memory.
};

/// What the rest of the library must know of a source. Nothing asks which source it is.
struct source_traits {
  const char* name = "";  ///< What a report calls its owners.
  /// Its memory is valid in the order of a stream and is freed in that order, so that the host waits for neither.
  bool stream_ordered = false;
  /// Its memory is the caller's: it holds values already, and has no room before or after it.
  bool preexisting = false;
  /// Freeing waits for all the work on the allocation's device.
  bool free_waits_for_device = false;
  /// It hands out parts of larger allocations, of which it tells the observer.
  bool caches = false;
  /// Each allocation is one of hipMalloc's, which anyone may hipFree.
  bool is_hip_malloc = false;
};

/// A source outlives its allocations.
class memory_source {
 public:
  const source_traits traits;
  process_state& made_in = process();    ///< A plug-in may have a state of its own.
  std::atomic<bool> has_exports{false};  ///< Some allocation of it has been exported, so each free must look.

  /// The record of `bytes` or more, which are those of the request and any padding, aligned to base_alignment.
  /// Only a stream-ordered source is asked for 0 bytes.
  [[nodiscard]] allocation* allocate(std::size_t bytes, const request& asked) {
    return dispatch<&memory_source::do_allocate>(*this, bytes, asked);
  }
  /// Takes back memory and its record. It is not reused before the work on the record's `users` is complete.
  void deallocate(allocation& record) noexcept { dispatch<&memory_source::do_deallocate>(*this, record); }

  // The rest is asked only of a stream-ordered source.

  /// The stream that the allocation is valid on.
  [[nodiscard]] stream_info stream_of(allocation& record) {
    return dispatch<&memory_source::do_stream_of>(*this, record);
  }
  /// Orders `s` after the allocation, and lists it among the record's `users`.
  void add_user(allocation& record, const stream_info& s, call_site where) {
    dispatch<&memory_source::do_add_user>(*this, record, s, where);
  }
  /// Allocates for a clone or a resize, on the request's stream or, if it has none, on the one that `model` was asked
  /// for on. Null if the source or that stream has closed.
  [[nodiscard]] allocation* allocate_like(allocation& model, std::size_t bytes, const request& asked) {
    return dispatch<&memory_source::do_allocate_like>(*this, model, bytes, asked);
  }
  /// Lengthens an allocation to `bytes` where it is, if that can be done without waiting.
  [[nodiscard]] bool extend(allocation& record, std::size_t bytes, call_site where) {
    return dispatch<&memory_source::do_extend>(*this, record, bytes, where);
  }
  /// Comes before the operation with that name goes into a graph, and may refuse it.
  void require_capturable(const char* operation, call_site where) {
    dispatch<&memory_source::do_require_capturable>(*this, operation, where);
  }

 protected:
  explicit memory_source(const source_traits& given) noexcept : traits(given) {}
  ~memory_source() = default;

 private:
  virtual allocation* do_allocate(std::size_t bytes, const request& asked) = 0;
  virtual void do_deallocate(allocation& record) noexcept = 0;
  virtual stream_info do_stream_of(allocation& /*record*/) { return {}; }
  virtual void do_add_user(allocation& /*record*/, const stream_info& /*s*/, call_site /*where*/) {}
  virtual allocation* do_allocate_like(allocation& /*model*/, std::size_t /*bytes*/, const request& /*asked*/) {
    return nullptr;
  }
  virtual bool do_extend(allocation& /*record*/, std::size_t /*bytes*/, call_site /*where*/) { return false; }
  virtual void do_require_capturable(const char* /*operation*/, call_site /*where*/) {}
};

/// What an owner gets. Its elements start above the record's base where alignment or a guard zone needs room.
struct placement {
  std::byte* data = nullptr;
  allocation* record = nullptr;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
