// The functions of this folder that public headers call. A device-compiled file also gets its kernels here.
#pragma once

#include <hipbuf/detail/base/function_ref.hpp>
#include <hipbuf/detail/batch/indexed_copy.hpp>
#include <hipbuf/detail/batch/kernels.hpp>
#include <hipbuf/detail/copy/api.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

class batch;
class graph_state;

// batch.hpp
HIPBUF_DETAIL_ENTRY std::shared_ptr<batch> make_batch();
HIPBUF_DETAIL_ENTRY void add_to_batch(batch& b, const section& from, const section& to, const call_options& how);
HIPBUF_DETAIL_ENTRY std::size_t batch_size(const batch& b) noexcept;
HIPBUF_DETAIL_ENTRY void run_batch(batch& b, const call_options& how);

// by_index.hpp
HIPBUF_DETAIL_ENTRY void copy_by_index(const indexed_copy& copy, const call_options& how);

// graph_state.hpp
HIPBUF_DETAIL_ENTRY std::shared_ptr<graph_state> capture_graph(const stream_info& s, function_ref<void()> work,
                                                               call_site where);
HIPBUF_DETAIL_ENTRY void launch_captured(graph_state& graph, const stream_info& s, call_site where);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/batch/batch.hpp>
#include <hipbuf/detail/batch/by_index.hpp>
#include <hipbuf/detail/batch/graph_state.hpp>
#endif
