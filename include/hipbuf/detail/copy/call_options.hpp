// How the caller asked for a copy or fill.
#pragma once

#include <hipbuf/detail/memory/operation.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct call_options {
  const char* name;
  const stream_info* stream;  ///< Null if none was given.
  bool wait;
  call_site where;
  purpose intent = purpose::copy;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
