// What the handle of a pool sees of it.
#pragma once

#include <hipbuf/detail/memory/source.hpp>
#include <hipbuf/pool_options.hpp>
#include <hipbuf/pool_stats.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct pool_settings {
  memory_kind kind = memory_kind::device;
  int device = 0;
  std::size_t limit = SIZE_MAX;
  std::size_t max_idle = SIZE_MAX;
  pool_backing backing = pool_backing::malloc;
  resource upstream{};  // NOLINT(readability-redundant-member-init): lets callers omit it without a warning
};

/// It lives until its handle is gone, its buffers are freed and its streams have let go of it.
class pool_base : public memory_source, public std::enable_shared_from_this<pool_base> {
 public:
  const pool_settings settings;

  [[nodiscard]] virtual pool_stats stats() = 0;
  virtual void reset_peaks() = 0;
  /// Adds a chunk of at least that size, which any stream may use.
  virtual void reserve(std::size_t bytes, call_site where) = 0;
  /// Waits for the work on idle memory, and frees idle chunks until at most `keep` bytes are reserved.
  virtual void trim(std::size_t keep, call_site where) = 0;
  /// A block that has no owner, and is known by its address.
  [[nodiscard]] virtual void* allocate_raw(const request& asked) = 0;
  /// Frees one in the order of `s`, and of the stream that it was allocated on.
  virtual void deallocate_raw(void* address, const stream_info& s) = 0;
  /// Its handle is going.
  virtual void close() noexcept = 0;

 protected:
  explicit pool_base(const pool_settings& given) noexcept
      : memory_source({.name = given.kind == memory_kind::pinned    ? "pooled pinned buffer"
                               : given.kind == memory_kind::managed ? "pooled managed buffer"
                                                                    : "pooled device buffer",
                       .kind = given.kind,
                       .stream_ordered = true,
                       .caches = true}),
        settings(given) {}
  ~pool_base() = default;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
