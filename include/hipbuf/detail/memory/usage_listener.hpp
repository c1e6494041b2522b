// What the library tells whoever keeps account of memory. With nobody, each hook is one branch.
#pragma once

#include <atomic>
#include <hipbuf/detail/memory/allocation.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct usage_listener {
  /// Comes before an allocation, and gives the listener that is to hear of it, or null.
  [[nodiscard]] virtual usage_listener* prepare(call_site where) = 0;
  virtual void allocated(const allocation& record, const request& asked) = 0;
  /// It may not have heard of the allocation.
  virtual void freed(const allocation& record) noexcept = 0;
  /// A resource gave that memory to a source. If the resource got just that from the library, it is not to count twice.
  virtual void passed_on(const std::byte* address, std::size_t bytes) noexcept = 0;
  /// A source that caches took that many bytes from HIP or, if negative, gave them back.
  virtual void reserved(memory_kind kind, int device, std::ptrdiff_t bytes) noexcept = 0;
  /// That memory has run out, which may end the program. Gives who holds most of it, as lines to add to the error.
  [[nodiscard]] virtual std::string ran_out(memory_kind kind, int device) = 0;

 protected:
  ~usage_listener() = default;
};

HIPBUF_DETAIL_SHARED inline constinit std::atomic<usage_listener*> active_listener{nullptr};
/// Whether the program has one at all, in use or not.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<bool> listener_is_linked{false};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
