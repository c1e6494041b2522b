// The lists in which device-compiled files offer their copies of the library's kernels to all others.
#pragma once

#include <atomic>
#include <hipbuf/detail/runtime/process.hpp>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The first table in a list whose kernels can be launched now on the current device, or null.
template <class Table>
const Table* usable_kernels(const std::atomic<Table*>& list, call_site where) {
  const Table* table = list.load(std::memory_order_acquire);
  for (bool usable = false; table != nullptr; table = table->next) {
    check_call(table->query_usable(usable), "hipFuncGetAttributes", where);
    if (usable) break;
  }
  return table;
}

/// Offers a file's kernels for as long as its code is loaded. Writers of a list hold the lock of the process_state.
template <class Table>
class kernel_registration {
 public:
  kernel_registration(std::atomic<Table*>& list, const Table& table) : list_(list), table_(table) {
    const std::lock_guard lock(process().lock);
    table_.next = list_;
    list_ = &table_;
  }
  kernel_registration(const kernel_registration&) = delete;
  kernel_registration& operator=(const kernel_registration&) = delete;
  ~kernel_registration() {
    process_state& state = process();
    if (state.forked) return;
    const std::lock_guard lock(state.lock);
    if (list_ == &table_) list_ = table_.next;
    for (Table* t = list_; t != nullptr; t = t->next) {
      if (t->next == &table_) t->next = table_.next;
    }
  }

 private:
  std::atomic<Table*>& list_;
  Table table_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
