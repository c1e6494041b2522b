// The functions of this folder that the public classes call, apart from the smallest.
#pragma once

#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/device_scope.hpp>
#include <hipbuf/detail/runtime/host_task.hpp>
#include <hipbuf/detail/runtime/program_end.hpp>
#include <string>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

// stream_table.hpp
HIPBUF_DETAIL_ENTRY stream_info open_stream(int device, int priority, bool non_blocking, const char* name,
                                            call_site where);
HIPBUF_DETAIL_ENTRY stream_info find_stream(hipStream_t native, int device, call_site where);
HIPBUF_DETAIL_ENTRY bool keep_alive(const stream_info& s, handle& keep) noexcept;
HIPBUF_DETAIL_ENTRY std::string stream_name(const stream_info& s);

// stream_order.hpp
HIPBUF_DETAIL_ENTRY void synchronize_stream(const stream_info& s, call_site where);
HIPBUF_DETAIL_ENTRY void synchronize_for_program(const stream_info& s, call_site where);
HIPBUF_DETAIL_ENTRY void synchronize_device(int device, call_site where);
HIPBUF_DETAIL_ENTRY void synchronize_device_directly(int device, call_site where);
HIPBUF_DETAIL_ENTRY void note_drained(const stream_info& s, call_site where);
HIPBUF_DETAIL_ENTRY void order_after(const stream_info& waiter, const stream_info& s, call_site where);
HIPBUF_DETAIL_ENTRY void note_wait(const stream_info& waiter, const stream_info& s);
HIPBUF_DETAIL_ENTRY bool events_are_unreadable(const stream_info& s, call_site where);

// stream_close.hpp
HIPBUF_DETAIL_ENTRY void close_stream(const stream_info& s) noexcept;

// unfinished_work.hpp
HIPBUF_DETAIL_ENTRY HIPBUF_DETAIL_SHARED void note_work(const stream_info& s);

// handle.hpp
HIPBUF_DETAIL_ENTRY handle make_event(int device, call_site where, bool timed);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/runtime/stream_close.hpp>
#include <hipbuf/detail/runtime/unfinished_work.hpp>
#endif
