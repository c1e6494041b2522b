// The functions of this folder that public headers call. It also defines the start_observer of the core.
#pragma once

#include <hipbuf/detail/copy/api.hpp>
#include <hipbuf/detail/memory/extensions.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

// requests.hpp
HIPBUF_DETAIL_ENTRY void declare_access(const section& memory, bool writes, const stream_info& s, call_site where);
HIPBUF_DETAIL_ENTRY void check_guard_zones(call_site where);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/check/requests.hpp>
#endif
