// The plain data that the layers pass to each other: streams, allocations, and the accesses of an operation.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hipbuf/detail/ownership.hpp>
#include <hipbuf/detail/spin_lock.hpp>
#include <hipbuf/error.hpp>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace hipbuf::detail {

struct runtime;
struct stream_state;
namespace checking {
struct shadow;
}

/// Names a stream without keeping it alive.
struct stream_info {
  hipStream_t native = nullptr;
  stream_state* state = nullptr;  ///< Null for a foreign stream.
  std::uint64_t id = 0;
  int device = -1;       ///< Negative where there is no stream.
  bool ordinary = true;  ///< Ordered against its device's null stream.

  [[nodiscard]] bool foreign() const noexcept { return state == nullptr; }
  /// Whether the stream was ours and has been destroyed, which waited for all its work.
  [[nodiscard]] bool closed() const noexcept;

  friend bool operator==(const stream_info& a, const stream_info& b) noexcept {
    return a.native == b.native && a.state == b.state && a.id == b.id && a.device == b.device;
  }
};

/// What a higher layer keeps for each stream. Entries are added at the head and stay until the stream closes, so
/// the list is read without a lock.
struct stream_attachment {
  stream_attachment* next = nullptr;
  /// Comes when the stream closes, and deletes the attachment. It is not virtual for the reason pool_directory gives.
  void (*close)(stream_attachment*) noexcept = nullptr;
};

/// The shared state of a stream of ours. It is recycled and never freed, so a stale stream_info can still ask it.
struct stream_state {
  std::atomic<std::uint64_t> id{0};  ///< Unique in its runtime; 0 between streams.
  std::atomic<stream_attachment*> attachments{nullptr};
  runtime* owner = nullptr;
  stream_state* next = nullptr;  ///< In the owner's list of all states.
  std::mutex attach_lock;        ///< Held while adding an attachment.
  spin_lock lock;                ///< Guards the rest.
  stream_info info;
  handle keep;
  handle marker;  ///< The event through which other streams wait for this one.
  std::string name;
};

inline bool stream_info::closed() const noexcept {
  return state != nullptr && state->id.load(std::memory_order_acquire) != id;
}

/// Where stream-ordered allocations come from. Plain buffers reach a pool only through this, so a file that makes
/// no pooled buffer compiles none of the pool.
struct ordered_source {
  /// The stream that `block` is ordered on.
  [[nodiscard]] virtual stream_info home(allocation& block) = 0;
  /// Orders `s` after the allocation, and notes it as a user.
  virtual void admit(allocation& block, const stream_info& s, call_site where) = 0;
  /// A new block from the pool and stream of `block`, or null if either is gone.
  [[nodiscard]] virtual allocation* another(allocation& block, std::size_t bytes, call_site where) = 0;
  virtual void release(allocation& block) noexcept = 0;

 protected:
  ~ordered_source() = default;
};

/// The record of one allocation, or of one block of a pool. Recycled and never freed: see view_tag.
struct alignas(64) allocation {
  // A pool's fast path reads and writes only these, which share a cache line.
  std::byte* base = nullptr;
  std::size_t bytes = 0;
  ordered_source* source = nullptr;  ///< Null for a plain allocation.
  allocation* below = nullptr;       ///< The neighbours by address in a pool.
  allocation* above = nullptr;
  allocation* previous = nullptr;  ///< The neighbours in whichever list holds the record.
  allocation* next = nullptr;
  std::atomic<unsigned> generation{0};
  std::uint8_t device = 0;
  memory_kind kind = memory_kind::device;
  bool idle = false;  ///< In a pool's free lists.
  bool has_users = false;

  runtime* owner = nullptr;
  checking::shadow* checked = nullptr;  ///< Set in checked mode, while an owner holds it.
  bool borrowed = false;                ///< The caller's own memory, pinned by a pinned_region.
  bool mapped = true;                   ///< Kernels reach it at its host address, which AMD may not grant a region.
  spin_lock lock;                       ///< Guards `users` and `has_users`.
  std::vector<stream_info> users;       ///< Streams whose work on this memory nothing else is sure to wait for.
};

/// What an owner asks for.
struct request {
  std::size_t bytes = 0;
  std::size_t element = 1;
  std::size_t alignment = 1;
  call_site where;
};

/// What it gets. Its elements start above the record's base where alignment or a guard zone needs room.
struct placement {
  std::byte* data = nullptr;
  allocation* record = nullptr;
};

/// The memory of a span or view, with its type erased. A span is one element of rank 0.
struct section {
  std::byte* data = nullptr;
  std::size_t element = 0;  ///< In bytes.
  std::size_t rank = 0;
  const std::size_t* extents = nullptr;
  const std::ptrdiff_t* strides = nullptr;  ///< In elements.
  view_tag tag{};
  bool typed_device = false;

  /// The lowest byte of a section that is not empty.
  [[nodiscard]] std::byte* begin() const noexcept { return data - reach(-1); }
  /// One past its highest byte.
  [[nodiscard]] std::byte* end() const noexcept { return data + reach(1) + element; }

 private:
  [[nodiscard]] std::size_t reach(std::ptrdiff_t sign) const noexcept {
    return element * detail::reach(extents, strides, rank, sign);
  }
};

/// One section that an operation reads or writes.
struct access {
  section memory;
  bool writes = false;
  bool bare_pointer = false;  ///< A kernel's raw pointer, of which only the first element is known to be used.

  // Filled in by `locate`.
  memory_kind kind = memory_kind::pageable;
  bool partly_pinned = false;
  bool mapped = true;  ///< For pinned memory, whether kernels reach it at its host address.
  int device = -1;
  allocation* record = nullptr;

  [[nodiscard]] bool on_device() const noexcept { return kind == memory_kind::device || kind == memory_kind::managed; }
};

enum class purpose : std::uint8_t {
  copy,        ///< What it reads should have been written.
  relocation,  ///< A clone or resize, which carries unwritten elements along.
  other,
};

struct operation {
  const char* name = "";
  std::span<access> accesses;
  stream_info stream;
  call_site where;
  purpose intent = purpose::other;
  bool streamless = false;  ///< The caller gave no stream: it runs on the null stream and waits.
  bool on_host = false;     ///< The calling thread does it, once the stream has drained.
};

}  // namespace hipbuf::detail
