// The buffers that live, the last ones that were freed, and the totals for each line that allocates.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <hipbuf/detail/check/contents.hpp>
#include <hipbuf/detail/check/history.hpp>
#include <hipbuf/detail/memory/address_index.hpp>
#include <hipbuf/detail/runtime/foreign_code.hpp>
#include <list>
#include <string>
#include <utility>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::checking {

/// A line that allocates one kind of buffer.
struct site {
  std::string file;  ///< A copy, since the line's library may be unloaded.
  unsigned line = 0;
  const char* kind = "";
  std::string label{};  ///< Empty, or a space and the name in quotes.
  /// A resource made them for another owner, which is the one to leak. At exit nothing goes back to a resource.
  bool for_resource = false;

  std::size_t live = 0;
  std::size_t live_bytes = 0;
};

/// What a report says of a buffer, which stays true after it is freed.
struct buffer_info {
  const site* origin = nullptr;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  std::size_t element = 1;
  bool in_pool = false;  ///< A pool holds its memory, so the runtime cannot have given the address to anyone else.
  view_tag tag;
  call_site last_kernel;  ///< The last launch or raw access that could write it.
  call_site freed_at;
  std::size_t padding = 0;  ///< The bytes at its end that follow the last element of a pitched buffer.

  [[nodiscard, gnu::cold]] std::string text() const {
    const std::string at = at_text(origin->file.c_str(), origin->line);
    return format("the %s%s of %zu elements (%s)%s%s", origin->kind, origin->label.c_str(), bytes / element,
                  byte_text(bytes).text, at.empty() ? "" : " made", at.c_str());
  }
};

/// What checked mode keeps beside a live buffer.
struct buffer_state {
  buffer_info buffer;
  site* totals = nullptr;
  std::size_t serial = 0;
  bool guarded = false;          ///< Its guard zones hold the poison, unless the program has overwritten it.
  bool unseen_writes = false;    ///< Work that cannot be followed has been queued to write it.
  const void* writer = nullptr;  ///< Stands for the thread that last queued a write,
  std::size_t writer_waits = 0;  ///< and this for how often that thread had waited by then.
  /// For stream-ordered device memory: the allocation, and then its first use on each other stream.
  std::vector<timestamp> valid_from{};
  history accesses{};
  written_bytes written{};
};

inline buffer_state* state_of(const allocation& record) noexcept { return static_cast<buffer_state*>(record.observed); }

class buffer_table {
 public:
  [[gnu::cold]] buffer_state& enter(const placement& memory, const request& asked) {
    allocation& record = *memory.record;
    const bool pooled = record.source->traits.caches;
    site& s =
        site_of(asked.where, record.source->traits.name, *asked.label != '\0' ? format(" \"%s\"", asked.label) : "");
    record.observed = new buffer_state{
        {&s, memory.data, asked.bytes, asked.element, pooled, {&record, record.generation.load()}, {}, {}},
        &s,
        ++serial_};

    ++s.live;
    s.live_bytes += asked.bytes;

    live_.insert(record);
    return *state_of(record);
  }

  /// Gives the buffer's buffer_info, with `where` it was freed.
  [[gnu::cold]] buffer_info leave(allocation& record, call_site where) noexcept {
    buffer_state* const s = state_of(record);
    record.observed = nullptr;
    live_.erase(record);
    --s->totals->live;
    s->totals->live_bytes -= s->buffer.bytes;
    s->buffer.freed_at = where;
    const buffer_info& freed = freed_[frees_++ % remembered] = s->buffer;
    delete s;
    return freed;
  }

  static void note_growth(buffer_state& s, std::size_t bytes) noexcept {
    s.totals->live_bytes += bytes - std::exchange(s.buffer.bytes, bytes);
  }

  /// Remembers a buffer as it was before a resize that does not move it.
  void note_resize(const allocation& record, call_site where) noexcept {
    buffer_info& b = state_of(record)->buffer;
    buffer_info& old = freed_[frees_++ % remembered] = b;
    old.freed_at = where;
    old.data = nullptr;  // raw pointers stay valid
    b.tag.generation = record.generation.load() + allocation::generation_step;
  }

  [[nodiscard]] const address_index& live() const noexcept { return live_; }

  /// The number of buffers that were ever made.
  [[nodiscard]] std::size_t serial() const noexcept { return serial_; }

  /// The freed buffer that had this tag or, with no tag, that last held this address. Null if it is forgotten.
  [[nodiscard]] const buffer_info* find_freed(view_tag tag, const std::byte* address) const noexcept {
    for (std::size_t age = 1; age <= std::min(frees_, remembered); ++age) {
      const buffer_info& b = freed_[(frees_ - age) % remembered];
      if (tag.record != nullptr ? b.tag.record == tag.record && b.tag.generation == tag.generation
                                : b.data != nullptr && b.data <= address && address < b.data + b.bytes) {
        return &b;
      }
    }
    return nullptr;
  }

  /// Notes that a chunk of a pool has gone back to the runtime.
  void left_pool(const std::byte* base, std::size_t bytes) noexcept {
    for (buffer_info& b : freed_) b.in_pool = b.in_pool && (b.data < base || b.data >= base + bytes);
  }

  /// The sites, in the order of their first use.
  [[nodiscard]] const std::list<site>& sites() const noexcept { return sites_; }

 private:
  static constexpr std::size_t remembered = 4096;

  site& site_of(call_site where, const char* kind, const std::string& label) {
    const bool for_resource = inside_resource != resource_call::none;
    for (site& s : sites_) {
      if (s.line == where.line() && s.file == where.file_name() && std::strcmp(s.kind, kind) == 0 && s.label == label &&
          s.for_resource == for_resource)
        return s;
    }
    return sites_.emplace_back(site{where.file_name(), where.line(), kind, label, for_resource});
  }

  address_index live_;
  std::list<site> sites_;
  std::size_t serial_ = 0;
  std::size_t frees_ = 0;
  buffer_info freed_[remembered];
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::checking
