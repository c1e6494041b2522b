// Hides the library's kernels, so that strided copies are the runtime's.
#pragma once

#include <hipbuf/copy.hpp>

namespace testing {

/// With false, makes the program one without the library's kernels for a scope.
class kernels {
 public:
  explicit kernels(bool present) {
    if (!present) hipbuf::detail::kernel_tables = nullptr;
  }
  kernels(const kernels&) = delete;
  kernels& operator=(const kernels&) = delete;
  ~kernels() { hipbuf::detail::kernel_tables = table_; }

 private:
  hipbuf::detail::kernel_table* table_ = hipbuf::detail::kernel_tables;
};

}  // namespace testing
