// The buffers that live, the last ones that were freed, and the totals for each line that allocates.
#pragma once

#include <cstddef>
#include <cstring>
#include <hipbuf/detail/check/contents.hpp>
#include <hipbuf/detail/check/history.hpp>
#include <hipbuf/detail/registry.hpp>
#include <hipbuf/detail/text.hpp>
#include <string>
#include <utility>
#include <vector>

namespace hipbuf::detail::checking {

/// A line that allocates one kind of buffer.
struct site {
  site* next = nullptr;
  std::string file;  ///< A copy, since the line's library may be unloaded.
  unsigned line = 0;
  const char* kind = "";
  std::size_t made = 0;
  std::size_t live = 0;
  std::size_t live_bytes = 0;
  std::size_t peak_bytes = 0;
};

/// What a report says of a buffer, which stays true after it is freed.
struct identity {
  const site* origin = nullptr;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  std::size_t element = 1;
  bool in_pool = false;  ///< A pool holds its memory, so the runtime cannot have given the address to anyone else.
  view_tag tag;
  call_site last_kernel;  ///< The last launch or raw access that could write it.
  call_site freed_at;

  [[nodiscard, gnu::cold, gnu::noinline]] std::string text() const {
    return format("the %s of %zu elements (%s) made at %s:%u", origin->kind, bytes / element, byte_text(bytes).text,
                  origin->file.c_str(), origin->line);
  }
};

/// What checked mode keeps beside a live buffer.
struct shadow {
  identity buffer;
  site* totals = nullptr;
  std::size_t serial = 0;
  bool guarded = false;          ///< Its guard zones hold the poison, unless the program has overwritten it.
  bool unseen_writes = false;    ///< Work that cannot be followed has been queued to write it.
  const void* writer = nullptr;  ///< Stands for the thread that last queued a write,
  std::size_t writer_waits = 0;  ///< and this for how often that thread had waited by then.
  history accesses{};
  written_bytes written{};
};

class ledger {
 public:
  [[gnu::cold]] shadow& enter(const placement& memory, const request& asked) {
    allocation& record = *memory.record;
    const bool pooled = record.source != nullptr;
    const bool pinned = record.kind == memory_kind::pinned;
    site& s = site_of(asked.where, record.borrowed                       ? "pinned region"
                                   : record.kind == memory_kind::managed ? "managed buffer"
                                   : pinned ? (pooled ? "pooled pinned buffer" : "pinned buffer")
                                            : (pooled ? "pooled device buffer" : "device buffer"));
    record.checked =
        new shadow{{&s, memory.data, asked.bytes, asked.element, pooled, {&record, record.generation.load()}, {}, {}},
                   &s,
                   ++serial_};
    ++s.made;
    ++s.live;
    s.live_bytes += asked.bytes;
    s.peak_bytes = greater(s.peak_bytes, s.live_bytes);
    insert_among(live_, &record);
    return *record.checked;
  }

  /// Gives the buffer's identity, with `where` it was freed.
  [[gnu::cold]] identity leave(allocation& record, call_site where) noexcept {
    shadow* const s = std::exchange(record.checked, nullptr);
    erase_among(live_, &record);
    --s->totals->live;
    s->totals->live_bytes -= s->buffer.bytes;
    s->buffer.freed_at = where;
    const identity& dead = freed_[deaths_++ % remembered] = s->buffer;
    delete s;
    return dead;
  }

  [[nodiscard]] const std::vector<allocation*>& live() const noexcept { return live_; }

  /// The number of buffers that were ever made.
  [[nodiscard]] std::size_t serial() const noexcept { return serial_; }

  /// The freed buffer that had this tag or, with no tag, that last held this address. Null if it is forgotten.
  [[nodiscard, gnu::noinline]] const identity* find_freed(view_tag tag, const std::byte* address) const noexcept {
    for (std::size_t age = 1; age <= lesser(deaths_, remembered); ++age) {
      const identity& b = freed_[(deaths_ - age) % remembered];
      if (tag.record != nullptr ? b.tag.record == tag.record && b.tag.generation == tag.generation
                                : b.data <= address && address < b.data + b.bytes) {
        return &b;
      }
    }
    return nullptr;
  }

  /// Notes that a chunk of a pool has gone back to the runtime.
  void left_pool(const std::byte* base, std::size_t bytes) noexcept {
    for (identity& b : freed_) b.in_pool = b.in_pool && (b.data < base || b.data >= base + bytes);
  }

  /// The sites, in the order of their first use.
  [[nodiscard]] const site* sites() const noexcept { return sites_; }

 private:
  static constexpr std::size_t remembered = 4096;

  site& site_of(call_site where, const char* kind) {
    site** link = &sites_;
    for (; *link != nullptr; link = &(*link)->next) {
      site& s = **link;
      if (s.line == where.line() && s.file == where.file_name() && std::strcmp(s.kind, kind) == 0) return s;
    }
    return *(*link = new site{nullptr, where.file_name(), where.line(), kind});
  }

  std::vector<allocation*> live_;  ///< By address.
  site* sites_ = nullptr;
  std::size_t serial_ = 0;
  std::size_t deaths_ = 0;
  identity freed_[remembered];
};

}  // namespace hipbuf::detail::checking
