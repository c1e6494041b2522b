// The accesses to one buffer that later work could still race with. It makes no HIP call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/check/clocks.hpp>
#include <hipbuf/detail/check/uploads.hpp>
#include <hipbuf/detail/memory/operation.hpp>
#include <hipbuf/detail/view/overlap.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail::checking {

/// Whether two sections are sure to share a byte. Where that is too costly to decide, they do not.
inline bool share_bytes(const section& a, const section& b) noexcept { return overlap(a, b, 10'000) == verdict::yes; }

/// An access that has been queued, with a copy of its section.
struct past_access : watch_link {
  past_access(const operation& op, const access& a, timestamp m) noexcept
      : memory(a.memory),
        writes(a.writes),
        concurrent(a.concurrent),
        when(m),
        name(op.name),
        stream(op.stream),
        where(op.where) {
    for (std::size_t i = 0; i < memory.rank; ++i) {
      extents_[i] = memory.extents[i];
      strides_[i] = memory.strides[i];
    }
    memory.extents = extents_;
    memory.strides = strides_;
  }
  past_access(const past_access&) = delete;
  past_access& operator=(const past_access&) = delete;
  ~past_access() = default;

  /// Whether `other` is plainly all of this access's memory, or more.
  [[nodiscard]] bool lies_in(const section& other) const noexcept {
    if (other.rank == 0) return other.begin() <= memory.begin() && memory.end() <= other.end();
    bool same = other.data == memory.data && other.item_bytes == memory.item_bytes && other.rank == memory.rank;
    for (std::size_t i = 0; same && i < other.rank; ++i) {
      same = other.extents[i] == extents_[i] && other.strides[i] == strides_[i];
    }
    return same;
  }

  past_access* next = nullptr;  ///< The one before it.
  section memory;
  bool writes;
  bool concurrent;
  timestamp when;
  const char* name;
  stream_info stream;
  call_site where;
  // While it is watched, as an upload of pinned memory:
  const allocation* record = nullptr;
  std::size_t checksum = 0;

 private:
  std::size_t extents_[max_rank] = {};
  std::ptrdiff_t strides_[max_rank] = {};
};

class history {
 public:
  /// Older accesses are forgotten, which can hide a race and cannot invent one.
  static constexpr std::size_t capacity = 512;

  history() = default;
  history(const history&) = delete;
  history& operator=(const history&) = delete;
  ~history() {
    while (latest_ != nullptr) delete std::exchange(latest_, latest_->next);
  }

  [[nodiscard]] past_access* latest() const noexcept { return latest_; }

  /// The latest access that races with one that comes after `order` and nothing else, or null.
  [[nodiscard]] const past_access* conflict(const access& a, const vector_clock& order) const noexcept {
    for (const past_access* p = latest_; p != nullptr; p = p->next) {
      const bool compatible = (!p->writes && !a.writes) || (p->concurrent && a.concurrent);
      if (!compatible && !order.covers(p->when) && share_bytes(p->memory, a.memory)) return p;
    }
    return nullptr;
  }

  /// Adds an access that comes after `order`. What is complete goes, and so does what the new one stands in for:
  /// whatever would race with that races with the new one too.
  past_access& add(const operation& op, const access& a, timestamp now, const vector_clock& order, const clocks& time) {
    auto* const fresh = new past_access(op, a, now);
    fresh->next = std::exchange(latest_, fresh);
    std::size_t kept = 1;
    for (past_access** link = &fresh->next; *link != nullptr;) {
      past_access* const p = *link;
      const bool replaced =
          (a.writes || !p->writes) && (!a.concurrent || p->concurrent) && order.covers(p->when) && p->lies_in(a.memory);
      if (replaced || kept == capacity || time.complete(p->when)) {
        delete std::exchange(*link, p->next);
      } else {
        link = &p->next;
        ++kept;
      }
    }
    return *fresh;
  }

 private:
  past_access* latest_ = nullptr;
};

/// The accesses within one capture, which race with each other alone until the graph is launched.
class captured_accesses {
 public:
  /// Those to the buffer with that serial number.
  history& of(std::size_t serial) { return all_[serial]; }

 private:
  map<std::size_t, history> all_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::checking
