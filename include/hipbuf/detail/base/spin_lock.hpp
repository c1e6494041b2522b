// A lock that is small enough to sit in every record.
#pragma once

#include <sched.h>
#include <hipbuf/detail/base/release.hpp>

#include <atomic>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// A one-byte lock for short sections that are rarely contended. It costs one atomic operation, and a mutex two.
class spin_lock {
 public:
  void lock() noexcept {
    while (held_.exchange(true)) sched_yield();
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
