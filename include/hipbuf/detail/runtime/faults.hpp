// Errors that queued work leaves behind, for the program's next wait for its stream.
#pragma once

#include <exception>
#include <hipbuf/detail/runtime/foreign_code.hpp>
#include <hipbuf/detail/runtime/process.hpp>
#include <mutex>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

inline bool faults_are_possible() noexcept {
  return process().kernel_faults != nullptr || process().callback_faults != nullptr;
}

/// Follows a wait that the program asked for. Those of destructors and resources leave the error to it.
inline void raise_faults(const stream_info& s, call_site where, bool whole_device = false) {
  if (!faults_are_possible() || inside_resource != resource_call::none) return;
  if (const auto check = process().kernel_faults.load()) check(s, whole_device, where);
  if (const auto check = process().callback_faults.load()) check(s, whole_device, where);
}

/// Hands all of them to the error handler, since no wait is left to throw them.
[[gnu::cold]] inline void report_faults(const stream_info& s, bool whole_device = false) noexcept {
  or_report([&] {
    if (const auto check = process().kernel_faults.load()) check(s, whole_device, {});
  });
  for (bool more = true; more;) {
    or_report([&] {
      if (const auto check = process().callback_faults.load()) check(s, whole_device, {});
      more = false;
    });
  }
}

/// What the program's callbacks have thrown, the oldest first.
class callback_exceptions {
 public:
  HIPBUF_DETAIL_SHARED static callback_exceptions& all() {
    static auto* const one = new callback_exceptions;
    return *one;
  }

  /// Keeps the exception being caught. If very many are waiting, it goes to the error handler.
  [[gnu::cold]] void keep_current(const stream_info& s) {
    std::unique_lock lock(lock_);
    if (kept_.size() == most) return lock.unlock(), report_current_exception();
    kept_.push_back({s, std::current_exception()});
    process().callback_faults = [](const stream_info& waited, bool whole_device, call_site) {
      all().raise_for(waited, whole_device);
    };
  }

 private:
  struct entry {
    stream_info stream;
    std::exception_ptr exception;
  };
  static constexpr std::size_t most = 256;

  [[gnu::cold]] void raise_for(const stream_info& waited, bool whole_device) {
    const std::lock_guard lock(lock_);
    for (auto each = kept_.begin(); each != kept_.end(); ++each) {
      const bool covered =
          whole_device || each->stream == waited || (waited.native == nullptr && each->stream.ordinary);
      if (!covered || each->stream.device != waited.device) continue;
      const std::exception_ptr exception = each->exception;
      kept_.erase(each);
      if (kept_.empty()) process().callback_faults = nullptr;
      std::rethrow_exception(exception);
    }
  }

  std::mutex lock_;
  std::vector<entry> kept_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
