// What the library tells an observer about memory.
#pragma once

#include <hipbuf/detail/memory/operation.hpp>
#include <hipbuf/detail/runtime/stream_observer.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct observer : stream_observer {
  /// The bytes left free on each side of a buffer.
  static constexpr std::size_t guard_bytes = base_alignment;

  /// Comes before an operation is queued, and may refuse it.
  virtual void operate(const operation& op) = 0;

  /// The same for one that goes into a graph of the library's. `notes` is the observer's, until the capture ends.
  virtual void record(const operation& op, handle& notes) = 0;
  /// The same for all the work of a graph, in an order that it could run in.
  virtual void replay(std::span<const operation> work) = 0;
  /// Comes after that work is queued.
  virtual void replayed(std::span<const operation> work) = 0;

  /// A source took device memory from HIP, in the order of `s`, to hand out in parts.
  virtual void cache_grew(std::byte* base, std::size_t bytes, const stream_info& s, call_site where) = 0;
  /// It gave such memory back.
  virtual void cache_shrank(const std::byte* base, std::size_t bytes) noexcept = 0;
  virtual void allocated(const placement& memory, const request& asked) = 0;
  /// A stream-ordered allocation is valid on `s` from now on. The wait that this took orders none of the program's
  /// work.
  virtual void made_valid(allocation& record, const stream_info& s) = 0;
  /// A kernel is about to be queued that may write any of that memory, which the host reaches.
  virtual void may_write(allocation& record, call_site where) = 0;
  /// The host goes on with the one access of `op`, until `returned` is given the result.
  [[nodiscard]] virtual std::size_t lent(const operation& op) = 0;
  virtual void returned(allocation& record, std::size_t loan) noexcept = 0;
  /// A buffer now has room for that many bytes, where it is.
  virtual void grew(allocation& record, std::size_t bytes) noexcept = 0;
  /// A buffer of a graph turns out to have guard zones that no other overlaps, and they hold the poison.
  virtual void guards_kept(allocation& record) noexcept = 0;
  /// The last `bytes` of a new buffer hold no elements.
  virtual void padded(allocation& record, std::size_t bytes) = 0;
  /// Comes before the generation of a record that stays where it is moves on.
  virtual void resizing(allocation& record, call_site where) noexcept = 0;
  /// Comes before the memory goes back to its source. `where` is known for `reset` and `resize`.
  virtual void freeing(allocation& record, call_site where) noexcept = 0;
  /// What is known of the owner of a stale view or, with no tag, of a stale pointer, as lines to add to the error.
  [[nodiscard]] virtual std::string describe_freed(view_tag tag, const std::byte* address) = 0;

 protected:
  ~observer() = default;
};

/// The observer of a process_state, or null.
inline observer* observer_of(const process_state& state) noexcept {
  return static_cast<observer*>(state.observing.load(std::memory_order_acquire));
}

inline observer* active_observer() { return observer_of(process()); }

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
