// Ends the library's care of memory from hipMalloc, which the caller must then free.
#pragma once

#include <hipbuf/detail/copy/linear_copy.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/memory/record_store.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// `elements` are those of an owner. Unless they start where hipFree needs them, the caller gets a copy.
inline std::byte* give_up(const section& elements, call_site where) {
  allocation& record = *elements.tag.record;
  require_no_captured_work(record, true, "release", where);
  if (const auto end = end_sharing.load(); end != nullptr && record.source->traits.is_hip_malloc) end(record, false);
  if (!record.source->traits.is_hip_malloc || is_exported(record)) {
    fail<usage_error>(where, "the memory of this %s%s cannot be released: hipFree must not be called on it",
                      is_exported(record) ? "exported " : "", record.source->traits.name);
  }
  allocation* kept = &record;
  if (elements.data != record.base) {
    kept = record.source->allocate(record.bytes, {.where = where, .device = record.device});
    try {
      const section copy{
          .data = kept->base, .item_bytes = elements.item_bytes, .tag = kept->tag(), .typed_device = true};
      if (copy.item_bytes != 0) copy_span(elements, copy, {"release", nullptr, true, where, purpose::relocation});
    } catch (...) {
      kept->source->deallocate(*kept);
      throw;
    }
    free_allocation(record, where);
  }
  std::byte* const base = kept->base;
  unlist(*kept);
  if (kept->has_users()) wait_for_uncovered_users(*kept);  // hipFree waits for the allocating device alone
  if (usage_listener* const listener = active_listener) listener->freed(*kept);

  record_store::give_back(kept);
  return base;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
