// A copy, fill or launch, described by the memory that it reads and writes.
#pragma once

#include <hipbuf/detail/memory/allocation.hpp>
#include <hipbuf/detail/view/section.hpp>
#include <span>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// One section that an operation reads or writes.
struct access {  // NOLINT(clang-analyzer-optin.performance.Padding): callers set the first members by position
  section memory;
  bool writes = false;
  bool bare_pointer = false;  ///< A kernel's raw pointer, of which only the first element is known to be used.
  bool concurrent = false;    ///< The program says that it may overlap in time with others like it.

  // Filled in by `locate`.
  memory_kind kind = memory_kind::pageable;
  bool partly_pinned = false;
  bool mapped = true;  ///< For pinned memory, whether kernels reach it at its host address.
  int device = -1;
  allocation* record = nullptr;
  unsigned generation = 0;  ///< That of the record, when it was found.

  [[nodiscard]] bool on_device() const noexcept { return kind == memory_kind::device || kind == memory_kind::managed; }
};

enum class purpose : std::uint8_t {
  copy,        ///< What it reads should have been written.
  relocation,  ///< A clone or resize, which carries unwritten elements along.
  other,
};

/// Work whose code is the program's.
enum class work_kind : bool { kernel, callback };

struct operation {
  const char* name = "";
  std::span<access> accesses;
  stream_info stream;
  call_site where;
  purpose intent = purpose::other;
  bool streamless = false;  ///< The caller gave no stream: it runs on the null stream and waits.
  bool on_host = false;     ///< The calling thread does it, once the stream has drained.
  bool declared = false;    ///< It is raw work, which the library has been told of and has not ordered.
  bool waits = false;       ///< The caller waits for it once it is queued.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
