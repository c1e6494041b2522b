// Keeps a stale view inside another object away from the memory that it names.
//
// The work may never touch it, so it cannot be refused, and a check at each index would slow every kernel. The work
// gets a view of an address that faults instead, and the error of that fault is told which call to blame.
#pragma once

#include <signal.h>
#include <unistd.h>
#include <cstring>
#include <hipbuf/detail/base/failure.hpp>
#include <hipbuf/detail/base/loaded_code.hpp>
#include <hipbuf/detail/view/tag.hpp>
#include <mutex>
#include <string>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// No memory is there or within terabytes of it, on the host or on a GPU, even if its top 16 bits are ignored.
inline constexpr std::uintptr_t faulting_address = 0xDEAD'2000'0000'0000U;

/// The calls that have queued such work.
class stale_work {
 public:
  HIPBUF_DETAIL_SHARED static stale_work& all() {
    static auto* const one = new stale_work;
    return *one;
  }

  [[gnu::cold]] void add(const char* call, bool on_host, call_site where) {
    const std::string line =
        format("\n  the %s%s was given a stale view inside another object, and faults if it uses that", call,
               at_text(where.file_name(), where.line()).c_str());
    const std::lock_guard lock(lock_);
    if (on_host || !on_nvidia) explain_signals();
    const char* const before = errors().fault_note;
    if (before != nullptr && std::strstr(before, line.c_str()) != nullptr) return;
    // The latest come first. A reader holds no lock, so a text is rewritten only much later.
    char* const text = texts_[notes_++ % std::size(texts_)];
    (void)std::snprintf(text, sizeof texts_[0], "%s%s", line.c_str(), before != nullptr ? before : "");
    errors().fault_note = text;
  }

 private:
  /// A fault on the host, and on AMD often one in a kernel, ends the process before any call can throw.
  void explain_signals() {
    if (std::exchange(explains_signals_, true)) return;
    stay_loaded();
    struct sigaction explain{};
    explain.sa_flags = SA_ONSTACK;
    explain.sa_handler = [](int number) {
      if (const char* const note = errors().fault_note) {
        for (const char* part : {"hipbuf: a possible cause:", note, "\n"})
          (void)!write(STDERR_FILENO, part, std::strlen(part));
      }
      // The fault, or abort, raises the signal again once this returns.
      (void)sigaction(number, &all().before_[number == SIGABRT ? 0 : 1], nullptr);
      if (number == SIGABRT) (void)raise(number);
    };
    (void)sigaction(SIGABRT, &explain, &before_[0]);
    (void)sigaction(SIGSEGV, &explain, &before_[1]);
  }

  std::mutex lock_;
  bool explains_signals_ = false;
  struct sigaction before_[2] = {};
  std::size_t notes_ = 0;
  char texts_[8][1024] = {};
};

/// Makes the span or view at `view` one that faults.
[[gnu::cold]] inline void disarm_stale_view(std::byte* view, bool on_host, call_site where) {
  stale_work::all().add(on_host ? "callback" : "launch", on_host, where);
  view_tag tag;
  tag.marker = stale_marker;
  tag.generation = where.line();
  std::memcpy(view, &tag, sizeof tag);
  std::memcpy(view + sizeof tag, &faulting_address, sizeof faulting_address);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
