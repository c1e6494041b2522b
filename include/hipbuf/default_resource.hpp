/// @file
/// Giving the application's own allocator to every buffer that names none.
#pragma once

#include <hipbuf/detail/memory/resource_source.hpp>
#include <hipbuf/memory_pool.hpp>
#include <mutex>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

namespace detail {

/// Hands each request on, so no allocation is its own. It is never destroyed.
class default_resource_source final : public memory_source {
 public:
  default_resource_source() noexcept
      : memory_source({.name = "device buffer from a resource", .stream_ordered = true}) {}

  HIPBUF_DETAIL_SHARED static default_resource_source& of(int device) {
    static auto* const all = new default_resource_source[max_devices];
    return all[device];
  }

  resource exchange(resource next, int device) {
    const std::lock_guard hold(lock_);
    default_resources[device] = next ? this : nullptr;
    return std::exchange(current_, std::move(next));
  }

 private:
  allocation* do_allocate(std::size_t bytes, const request& asked) override {
    if (resource from = current()) return resource_source(std::move(from)).allocate(bytes, asked);
    return source_of(default_pool({from_parts{}, asked.device}, asked.where), asked.where).allocate(bytes, asked);
  }
  void do_deallocate(allocation& record) noexcept override { record.source->deallocate(record); }

  [[nodiscard]] const void* origin() const noexcept override {
    const resource from = current();
    return from ? identity_of(from) : this;
  }

  [[nodiscard]] resource current() const noexcept {
    const std::lock_guard hold(lock_);
    return current_;
  }

  mutable std::mutex lock_;
  resource current_;
};

}  // namespace detail

/// Has `device_buffer<T>(n, s)` and all else that would take a buffer from the default pool of `d` take it from `r`,
/// and returns the resource before. An empty one brings the pool back. Buffers that exist keep theirs, and buffers that
/// a resource itself makes still come from the pool.
inline resource set_default_resource(device d, resource r) {
  return detail::default_resource_source::of(d.id()).exchange(std::move(r), d.id());
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
