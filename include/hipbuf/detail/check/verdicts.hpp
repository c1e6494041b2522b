// What becomes of a finding: it is thrown or, under HIPBUF_CHECK=warn, reported the first time.
#pragma once

#include <atomic>
#include <hipbuf/detail/base/failure.hpp>
#include <mutex>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail::checking {

/// The findings that have been reported, each as a line of what tells it from others.
struct warnings {
  std::mutex lock;
  std::string given = "\n";
};

/// Null if findings are thrown.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<warnings*> warning_log{nullptr};

/// Findings are the same if they are of one kind, and name the same lines.
struct finding {
  const char* kind;
  call_site where;
  const void* allocating_line = nullptr;
  call_site other = {};

  [[gnu::cold]] void raise(const std::string& message) const {
    warnings* const log = warning_log.load(std::memory_order_acquire);
    if (log == nullptr) throw hazard_error(message, where);
    const std::string key = format("\n%s %s:%u %p %s:%u\n", kind, where.file_name(), where.line(), allocating_line,
                                   other.file_name(), other.line());
    std::unique_lock lock(log->lock);
    if (log->given.find(key) != std::string::npos) return;
    log->given.append(key, 1);
    lock.unlock();
    report(hazard_error(message, where), outcome::harmless);
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::checking
