// Keeps memory after its owner has let go: for an exported tensor, a graph or another process.
//
// A record's `exports` is twice the number of those that keep it, plus 1 once its owner has let go.
#pragma once

#include <hipbuf/detail/memory/allocation.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Is told when the owner of exported memory lets go, and may end its own export. Null until memory is shared.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<void (*)(allocation&, bool owner_left)> end_sharing{nullptr};

inline bool is_exported(const allocation& record) noexcept {
  return record.source->has_exports.load(std::memory_order_relaxed) &&
         record.exports.load(std::memory_order_acquire) != 0;
}

inline bool owner_has_left(const allocation& record) noexcept { return (record.exports & 1U) != 0; }

inline void begin_export(allocation& record) noexcept {
  record.source->has_exports = true;
  record.exports += 2;
}

/// Ends one. True if nothing else keeps the memory, which the caller then frees.
[[nodiscard]] inline bool drop_export(allocation& record) noexcept {
  if (record.exports.fetch_sub(2) != 3) return false;
  record.exports = 0;
  return true;
}

/// Whether exports keep the memory of an owner that lets go of it. The last of them then frees it.
[[gnu::cold]] inline bool leave_to_exports(allocation& record) noexcept {
  record.invalidate_views();
  if (const auto end = end_sharing.load()) end(record, true);
  dispatch<&memory_source::owner_left>(*record.source, record);
  if (record.exports.fetch_or(1) != 0) return true;
  record.exports = 0;
  return false;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
