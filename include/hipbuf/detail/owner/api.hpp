// The functions that the owners call for memory that is not their own kind.
#pragma once

#include <hipbuf/detail/copy/api.hpp>
#include <hipbuf/resource.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

// memory/resource_source.hpp
HIPBUF_DETAIL_ENTRY placement acquire_from(const resource& from, const request& asked);

// give_up.hpp
HIPBUF_DETAIL_ENTRY std::byte* give_up(allocation& record, const section& elements, call_site where);

// resizing.hpp
HIPBUF_DETAIL_ENTRY void share_with_stream(allocation& record, const stream_info& s, call_site where);
HIPBUF_DETAIL_ENTRY void inherit_streams(allocation& fresh, allocation& old, const stream_info& s, call_site where);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/memory/resource_source.hpp>
#include <hipbuf/detail/owner/give_up.hpp>
#include <hipbuf/detail/owner/resizing.hpp>
#endif
