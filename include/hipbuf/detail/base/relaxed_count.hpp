// A number that one thread at a time changes, and that any may read.
#pragma once

#include <atomic>
#include <cstddef>
#include <hipbuf/detail/base/release.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// It costs what a plain one does.
class relaxed_count {
 public:
  operator std::size_t() const noexcept { return value_.load(std::memory_order_relaxed); }
  void set(std::size_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
  void operator+=(std::size_t more) noexcept { set(*this + more); }
  void operator-=(std::size_t less) noexcept { set(*this - less); }

 private:
  std::atomic<std::size_t> value_{0};
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
