// The functions of this folder that public headers call. A device-compiled file also gets its kernels here.
#pragma once

#include <hipbuf/detail/base/function_ref.hpp>
#include <hipbuf/detail/base/on_use.hpp>
#include <hipbuf/detail/batch/indexed_copy.hpp>
#include <hipbuf/detail/batch/kernels.hpp>
#include <hipbuf/detail/copy/api.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

struct batch_members {
  virtual void add(const section& from, const section& to, const call_options& how) = 0;
  [[nodiscard]] virtual std::size_t size() const noexcept = 0;
  virtual void run(const call_options& how) = 0;
  /// Takes now the memory that the first run on the current device, which is `device`, would.
  virtual void prepare(int device, call_site where) = 0;
  /// The memory that had the tag `old` has a new owner, and is otherwise the same.
  virtual void rebind(view_tag old, view_tag now) noexcept = 0;

 protected:
  ~batch_members() = default;
};

struct captured_graph {
  virtual void launch(const stream_info& s, call_site where) = 0;

 protected:
  ~captured_graph() = default;
};

// batch.hpp
template <class = on_use>
std::shared_ptr<batch_members> make_batch();

// by_index.hpp
template <class = on_use>
void copy_by_index(const indexed_copy& copy, const call_options& how);

// graph_state.hpp
template <class = on_use>
std::shared_ptr<captured_graph> capture_graph(const stream_info& s, function_ref<void()> work, call_site where);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/batch/batch.hpp>
#include <hipbuf/detail/batch/by_index.hpp>
#include <hipbuf/detail/batch/graph_state.hpp>
#endif
