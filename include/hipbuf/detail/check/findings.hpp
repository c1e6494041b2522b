// The wording of checked mode's reports. Each names the buffer, the operations, and what would fix it.
#pragma once

#include <cstddef>
#include <cstring>
#include <hipbuf/detail/check/history.hpp>
#include <hipbuf/detail/check/ledger.hpp>
#include <hipbuf/detail/streams.hpp>
#include <hipbuf/error.hpp>
#include <string>

namespace hipbuf::detail::checking {

[[gnu::cold, gnu::noinline]] inline std::string stream_text(const stream_info& s) {
  if (s.device < 0) return format("the host");
  if (s.native == nullptr) return format("the null stream");
  if (s.foreign()) return format("a foreign stream");
  const std::string name = stream_name(s);
  return name.empty() ? format("stream %zu", std::size_t{s.id}) : format("stream \"%s\"", name.c_str());
}

[[gnu::cold, gnu::noinline]] inline std::string work_text(const past_access& p) {
  return format("the %s at %s:%u on %s", p.name, p.where.file_name(), p.where.line(), stream_text(p.stream).c_str());
}

[[gnu::cold, gnu::noinline]] inline std::string free_text(const identity& b) {
  if (b.freed_at.line() == 0) return format("freed by its destructor or by an assignment");
  return format("freed or resized at %s:%u", b.freed_at.file_name(), b.freed_at.line());
}

/// The name of the write that a pooled allocation counts as.
inline constexpr char allocation_name[] = "allocation";

[[noreturn, gnu::cold]] inline void refuse_race(const operation& op, const access& a, const identity& b,
                                                const past_access& other) {
  const bool allocates = std::strcmp(other.name, allocation_name) == 0;
  const std::string here = stream_text(op.stream);
  fail<hazard_error>(op.where,
                     "race on %s\n  this %s on %s %s it\n  %s %s, and nothing orders the two\n  fix: %s %s %s; if raw "
                     "HIP orders them, say so with declare_wait",
                     b.text().c_str(), op.name, here.c_str(), a.writes ? "writes" : "reads", work_text(other).c_str(),
                     allocates      ? "makes it valid"
                     : other.writes ? "writes it"
                                    : "reads it",
                     allocates ? "pass the buffer and not a raw pointer, or call used_on with" : "first have",
                     here.c_str(),
                     allocates ? "first" : format("wait for %s", stream_text(other.stream).c_str()).c_str());
}

[[noreturn, gnu::cold]] inline void refuse_early_free(const identity& b, const past_access& user, call_site where) {
  fail<hazard_error>(where.line() != 0 ? where : user.where,
                     "race on %s\n  it goes back to its pool\n  %s uses it through a raw pointer, and nothing orders "
                     "the two\n  fix: pass the buffer and not a raw pointer, or call used_on with that stream",
                     b.text().c_str(), work_text(user).c_str());
}

[[noreturn, gnu::cold]] inline void refuse_changed_upload(const identity& b, const past_access& upload,
                                                          call_site where) {
  fail<hazard_error>(where.line() != 0 ? where : upload.where,
                     "the host changed %s under a queued upload\n  %s reads it, and had not been waited for\n  fix: "
                     "synchronize that stream, or an event after the upload, before writing; if raw HIP did, say so "
                     "with declare_wait",
                     b.text().c_str(), work_text(upload).c_str());
}

[[noreturn, gnu::cold]] inline void refuse_unwritten(const operation& op, const identity& b, std::size_t offset) {
  fail<hazard_error>(op.where,
                     "read of unwritten memory in %s\n  this %s on %s reads element %zu, which nothing has written\n  "
                     "fix: fill the buffer first, or copy only the part that was written",
                     b.text().c_str(), op.name, stream_text(op.stream).c_str(), offset / b.element);
}

[[noreturn, gnu::cold]] inline void refuse_outside(const operation& op, const access& a, const identity& b) {
  const bool under = a.memory.begin() < b.data;
  fail<hazard_error>(op.where,
                     "%s of %s\n  this %s on %s is given a view of a raw pointer that reaches %zu bytes %s\n  fix: "
                     "take the view from the buffer, which checks its bounds",
                     under ? "underrun" : "overrun", b.text().c_str(), op.name, stream_text(op.stream).c_str(),
                     magnitude(under ? b.data - a.memory.begin() : a.memory.end() - (b.data + b.bytes)),
                     under ? "before its start" : "past its end");
}

/// The lines that end a report on a stale view or pointer.
[[gnu::cold, gnu::noinline]] inline std::string obituary_text(const identity* b) {
  if (b == nullptr) return format("\n  thousands of buffers have been freed since, so its owner is forgotten");
  return format("\n  its owner was %s\n  that was %s\n  fix: keep the owner alive, and take views anew after a resize",
                b->text().c_str(), free_text(*b).c_str());
}

/// `offset` is that of a damaged byte from the buffer's first.
[[noreturn, gnu::cold]] inline void refuse_overrun(const identity& b, std::ptrdiff_t offset, call_site where) {
  const call_site suspect = b.last_kernel;
  const std::ptrdiff_t index = (offset - (offset < 0 ? as_signed(b.element) - 1 : 0)) / as_signed(b.element);
  fail<hazard_error>(where.line() != 0 ? where : suspect,
                     "%s of %s\n  something wrote to index %td%s\n  fix: check the bounds of that work; "
                     "-DHIPBUF_CHECK_INDICES stops a kernel at a bad index into a span or view",
                     offset < 0 ? "underrun" : "overrun", b.text().c_str(), index,
                     suspect.line() == 0 ? ""
                                         : format("; the last kernel that could write the buffer was queued at %s:%u",
                                                  suspect.file_name(), suspect.line())
                                               .c_str());
}

[[noreturn, gnu::cold]] inline void refuse_leak(const site& s) {
  fail<hazard_error>({},
                     "%s:%u: leak of %zu %s%s (%s) made here\n  fix: destroy every owner before the program ends; "
                     "exit() destroys no local variable",
                     s.file.c_str(), s.line, s.live, s.kind, s.live == 1 ? "" : "s", byte_text(s.live_bytes).text);
}

}  // namespace hipbuf::detail::checking
