// What the library tells checked mode. With checked mode off there is no observer, and each hook is one branch.
#pragma once

#include <hipbuf/detail/records.hpp>
#include <string>

namespace hipbuf::detail {

struct observer {
  /// The bytes left free on each side of a buffer.
  static constexpr std::size_t guard_bytes = base_alignment;

  /// Checks an operation before it is queued, and remembers it.
  virtual void operate(const operation& op) = 0;
  /// A host function of the user's is about to be queued. It may touch any host memory.
  virtual void calling_back(const stream_info& s, call_site where) = 0;

  /// Stands for all the work that comes before the current end of `s`.
  [[nodiscard]] virtual handle mark(const stream_info& s) = 0;
  /// Stands for all the work queued on a device.
  [[nodiscard]] virtual handle mark_device(int device) = 0;
  virtual void stream_waited(const stream_info& waiter, const handle& mark) = 0;
  virtual void host_waited(const handle& mark, call_site where) = 0;
  virtual void closed(const stream_info& s) = 0;

  /// A pool took device memory from the runtime, in the order of `s`.
  virtual void pool_grew(std::byte* base, std::size_t bytes, const stream_info& s, call_site where) = 0;
  /// A pool gave memory back to the runtime.
  virtual void pool_shrank(const std::byte* base, std::size_t bytes) noexcept = 0;
  virtual void allocated(const placement& memory, const request& asked) = 0;
  /// Comes before the record's generation moves on. `where` is known for `reset` and `resize`.
  virtual void freeing(allocation& record, call_site where) noexcept = 0;
  /// What is known of the owner of a stale view, as lines to add to the error.
  [[nodiscard]] virtual std::string obituary(view_tag tag) = 0;
  /// Comes after the last global of the program is destroyed.
  virtual void program_ended() noexcept = 0;

 protected:
  ~observer() = default;
};

}  // namespace hipbuf::detail
