// The functions of this folder that templates call. A device-compiled file also gets the library's kernels here.
#pragma once

#include <hipbuf/detail/copy/call_options.hpp>
#include <hipbuf/detail/copy/kernels.hpp>
#include <hipbuf/detail/memory/api.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

// linear_copy.hpp, linear_fill.hpp
HIPBUF_DETAIL_ENTRY void copy_span(const section& from, const section& to, const call_options& how);
HIPBUF_DETAIL_ENTRY void fill_span(const section& to, const void* value, std::size_t size, const call_options& how);

// huge_pages.hpp
HIPBUF_DETAIL_ENTRY void fault_in(void* fresh, std::size_t bytes, call_site where);

// lending.hpp
HIPBUF_DETAIL_ENTRY handle lend_span(const section& memory, bool writes, call_site where);

// section_copy.hpp
HIPBUF_DETAIL_ENTRY void copy_section(const section& from, const section& to, const call_options& how);
HIPBUF_DETAIL_ENTRY void fill_section(const section& to, const void* value, const call_options& how);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/copy/huge_pages.hpp>
#include <hipbuf/detail/copy/lending.hpp>
#include <hipbuf/detail/copy/section_copy.hpp>
#endif
