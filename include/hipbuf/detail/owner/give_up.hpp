// Ends the library's care of memory from hipMalloc, which the caller must then free.
#pragma once

#include <hipbuf/detail/copy/linear_copy.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/memory/record_store.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// `elements` are those of the record's owner. Unless they start where hipFree needs them, the caller gets a copy.
inline std::byte* give_up(allocation& record, const section& elements, call_site where) {
  allocation* kept = &record;
  if (elements.data != record.base) {
    kept = record.source->allocate(record.bytes, {.where = where, .device = record.device});
    try {
      const section copy{.data = kept->base, .element = elements.element, .typed_device = true};
      if (copy.element != 0) copy_span(elements, copy, {"release", nullptr, true, where, purpose::relocation});
    } catch (...) {
      kept->source->deallocate(*kept);
      throw;
    }
    free_allocation(record, where);
  }
  std::byte* const base = kept->base;
  if (kept->has_users) wait_for_uncovered_users(*kept);  // hipFree waits for the allocating device alone
  if (usage_listener* const listener = active_listener) listener->freed(*kept);
  kept->invalidate_views();
  record_store::give_back(kept);
  return base;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
