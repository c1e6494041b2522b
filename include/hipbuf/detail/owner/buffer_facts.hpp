// What the code that moves a buffer is told of it, and what it answers.
#pragma once

#include <hipbuf/detail/copy/call_options.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct buffer_facts {
  section elements;
  std::size_t capacity;
  std::size_t element;
  std::size_t alignment;
  memory_kind kind;
  int device;  ///< Negative if it has none yet.
  /// Where a buffer of this kind gets stream-ordered memory if it names no source. Null if it then has none.
  memory_source& (*default_source)(int device, call_site);
  const char* label = "";  ///< What the program calls it.
};

enum class room_for : std::uint8_t { clone, resizing, reserving, appending };

struct new_room {
  placement memory;
  std::size_t capacity = 0;
  int device = -1;
  bool in_place = false;  ///< The old memory has grown, and `memory` is empty.
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
