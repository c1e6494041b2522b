// The functions of this folder that the owners call.
#pragma once

#include <hipbuf/detail/copy/api.hpp>
#include <hipbuf/detail/owner/buffer_facts.hpp>
#include <hipbuf/resource.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

// memory/resource_source.hpp
HIPBUF_DETAIL_ENTRY placement allocate_from_resource(const resource& from, const request& asked);

// give_up.hpp
HIPBUF_DETAIL_ENTRY std::byte* give_up(const section& elements, call_site where);

// resizing.hpp
HIPBUF_DETAIL_ENTRY void share_with_stream(allocation& record, const stream_info& s, call_site where);
HIPBUF_DETAIL_ENTRY placement allocate_plain(memory_kind kind, const request& asked);
HIPBUF_DETAIL_ENTRY void note_new_size(allocation& record, call_site where) noexcept;
HIPBUF_DETAIL_ENTRY new_room make_room(const buffer_facts& buffer, room_for purpose, std::size_t n, call_options how);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/memory/resource_source.hpp>
#include <hipbuf/detail/owner/give_up.hpp>
#include <hipbuf/detail/owner/resizing.hpp>
#endif
