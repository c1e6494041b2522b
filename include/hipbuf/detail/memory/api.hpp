// The functions of this folder that templates and public classes call, apart from the smallest.
#pragma once

#include <hipbuf/detail/memory/extensions.hpp>
#include <hipbuf/detail/memory/lifetime.hpp>
#include <hipbuf/detail/runtime/api.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

// hip_source.hpp, registered_source.hpp
HIPBUF_DETAIL_ENTRY HIPBUF_DETAIL_SHARED memory_source& plain_source(memory_kind kind);
HIPBUF_DETAIL_ENTRY HIPBUF_DETAIL_SHARED memory_source& region_source();

// tracking.hpp
HIPBUF_DETAIL_ENTRY void declare_user(const section& memory, const stream_info& s, call_site where);

// embedded_memory.hpp
HIPBUF_DETAIL_ENTRY void track_embedded_memory(void* object, std::size_t size, const stream_info& s, work_kind work,
                                               call_site where);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/memory/embedded_memory.hpp>
#include <hipbuf/detail/memory/hip_source.hpp>
#include <hipbuf/detail/memory/placing.hpp>
#include <hipbuf/detail/memory/registered_source.hpp>
#include <hipbuf/detail/memory/tracking.hpp>
#endif
