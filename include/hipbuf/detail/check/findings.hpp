// The wording of checked mode's reports. Each names the buffer, the operations, and what would fix it.
#pragma once

#include <cstddef>
#include <hipbuf/detail/check/buffer_table.hpp>
#include <hipbuf/detail/check/history.hpp>
#include <hipbuf/detail/check/verdicts.hpp>
#include <hipbuf/detail/runtime/stream_table.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail::checking {

[[gnu::cold]] inline std::string stream_text(const stream_info& s) {
  if (s.device < 0) return format("the host");
  if (s.native == nullptr) return format("the null stream");
  if (s.foreign()) return format("a foreign stream");
  const std::string name = stream_name(s);
  return name.empty() ? format("stream %zu", std::size_t{s.id}) : format("stream \"%s\"", name.c_str());
}

[[gnu::cold]] inline std::string work_text(const past_access& p) {
  return format("the %s%s on %s", p.name, at_text(p.where.file_name(), p.where.line()).c_str(),
                stream_text(p.stream).c_str());
}

[[gnu::cold]] inline std::string free_text(const buffer_info& b) {
  const std::string at = at_text(b.freed_at.file_name(), b.freed_at.line());
  return at.empty() ? format("freed by its destructor or by an assignment") : "freed or resized" + at;
}

[[gnu::cold]] inline void found_race(const operation& op, const access& a, const buffer_info& b,
                                     const past_access& other) {
  const std::string here = stream_text(op.stream);
  const std::string fix = other.stream.device < 0
                              ? format("end the loan first")
                              : format("first have %s wait for %s; if raw HIP orders them, say so with declare_wait",
                                       here.c_str(), stream_text(other.stream).c_str());
  finding{"race", op.where, b.origin, other.where}.raise(
      format("race on %s\n  this %s on %s %s it\n  %s %s it, and nothing orders the two\n  fix: %s", b.text().c_str(),
             op.name, here.c_str(), a.writes ? "writes" : "reads", work_text(other).c_str(),
             other.writes ? "writes" : "reads", fix.c_str()));
}

[[gnu::cold]] inline void found_early_use(const operation& op, const access& a, const buffer_info& b) {
  finding{"early use", op.where, b.origin}.raise(
      format("race on %s\n  this %s on %s %s it, and nothing orders that after the allocation\n  fix: first call "
             "used_on with that stream",
             b.text().c_str(), op.name, stream_text(op.stream).c_str(), a.writes ? "writes" : "reads"));
}

[[gnu::cold]] inline void found_early_free(const buffer_info& b, const past_access& user, call_site where) {
  finding{"early free", where.line() != 0 ? where : user.where, b.origin, user.where}.raise(
      format("race on %s\n  it goes back to its pool\n  %s uses it, and nothing orders "
             "the two\n  fix: call used_on with that stream",
             b.text().c_str(), work_text(user).c_str()));
}

[[gnu::cold]] inline void found_changed_upload(const buffer_info& b, const past_access& upload, call_site where) {
  finding{"upload", where.line() != 0 ? where : upload.where, b.origin, upload.where}.raise(
      format("the host changed %s under a queued upload\n  %s reads it, and had not been waited for\n  fix: "
             "synchronize that stream, or an event after the upload, before writing; if raw HIP did, say so "
             "with declare_wait",
             b.text().c_str(), work_text(upload).c_str()));
}

[[gnu::cold]] inline void found_unwritten(const operation& op, const buffer_info& b, std::size_t offset) {
  finding{"unwritten", op.where, b.origin}.raise(
      format("read of unwritten memory in %s\n  this %s on %s reads element %zu, which nothing has written\n  "
             "fix: fill the buffer first, or copy only the part that was written",
             b.text().c_str(), op.name, stream_text(op.stream).c_str(), offset / b.element));
}

[[gnu::cold]] inline void found_outside(const operation& op, const access& a, const buffer_info& b) {
  const bool under = a.memory.begin() < b.data;
  finding{"outside", op.where, b.origin}.raise(
      format("%s of %s\n  this %s on %s is given a view of a raw pointer that reaches %zu bytes %s\n  fix: "
             "take the view from the buffer, which checks its bounds",
             under ? "underrun" : "overrun", b.text().c_str(), op.name, stream_text(op.stream).c_str(),
             magnitude(under ? b.data - a.memory.begin() : a.memory.end() - (b.data + b.bytes)),
             under ? "before its start" : "past its end"));
}

/// The lines that end a report on a stale view or pointer.
[[gnu::cold]] inline std::string freed_owner_text(const buffer_info* b) {
  if (b == nullptr) return format("\n  thousands of buffers have been freed since, so its owner is forgotten");
  return format("\n  its owner was %s\n  that was %s\n  fix: keep the owner alive, and take views anew after a resize",
                b->text().c_str(), free_text(*b).c_str());
}

[[gnu::cold]] inline void found_stale_pointer(const operation& op, const buffer_info& b) {
  finding{"stale", op.where, b.origin}.raise(format(
      "stale pointer: %s uses a raw pointer into memory that has been freed%s", op.name, freed_owner_text(&b).c_str()));
}

/// `offset` is that of a damaged byte from the buffer's first.
[[gnu::cold]] inline void found_overrun(const buffer_info& b, std::ptrdiff_t offset, call_site where) {
  const call_site suspect = b.last_kernel;
  const std::ptrdiff_t index = (offset - (offset < 0 ? as_signed(b.element) - 1 : 0)) / as_signed(b.element);
  finding{"overrun", where.line() != 0 ? where : suspect, b.origin, suspect}.raise(
      format("%s of %s\n  something wrote to index %td%s\n  fix: check the bounds of that work; "
             "-DHIPBUF_CHECK_INDICES stops a kernel at a bad index into a span or view",
             offset < 0 ? "underrun" : "overrun", b.text().c_str(), index,
             suspect.line() == 0 ? ""
                                 : format("; the last kernel that could write the buffer was queued at %s:%u",
                                          suspect.file_name(), suspect.line())
                                       .c_str()));
}

[[gnu::cold]] inline void found_leak(const site& s) {
  const std::string at = s.line != 0 ? format("%s:%u: ", s.file.c_str(), s.line) : "";
  finding{"leak", {}, &s}.raise(
      format("%sleak of %zu %s%s%s (%s)%s\n  fix: destroy every owner before the program ends; exit() destroys no "
             "local variable",
             at.c_str(), s.live, s.kind, s.live == 1 ? "" : "s", s.label.c_str(), byte_text(s.live_bytes).text,
             s.line != 0 ? " made here" : at_text(s.file.c_str(), 0).c_str()));
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::checking
