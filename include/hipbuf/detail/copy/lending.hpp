// Hands memory to code on the host that knows nothing of streams.
#pragma once

#include <hipbuf/detail/copy/run_operation.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Waits as a copy with no stream does. The result keeps the memory, if it is the library's.
inline handle lend_span(const section& memory, bool writes, call_site where) {
  access a{memory, writes};
  run_operation({"loan", nullptr, true, where, purpose::other}, {&a, 1}, [](const operation&) {});
  if (a.record == nullptr) return {};
  observer* const w = active_observer();
  const std::size_t number = w != nullptr ? w->lent({"loan", {&a, 1}, {}, where}) : 0;
  begin_export(*a.record);
  return {a.record, [w, number](allocation* record) noexcept {
            if (w != nullptr && !record->made_in->forked) w->returned(*record, number);
            end_export(*record);
          }};
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
