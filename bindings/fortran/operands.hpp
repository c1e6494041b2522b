// Tells a hipbuf_array from data, and refuses the variables that a copy would get wrong.
#pragma once

#include "calls.hpp"
#include "gnu_descriptors.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {

/// Whether the host can read a variable of a derived type, which may be the target of a pointer to device memory.
/// Asking the runtime costs as much as the rest of a call, so a thread keeps the pages that have held a hipbuf_array.
inline bool starts_with_mark(const hipbuf_view& v, call_site where) {
  static constinit thread_local std::uintptr_t known_pages[64] = {};
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(v.address) / 4096;
  std::uintptr_t& known = known_pages[page % std::size(known_pages)];
  if ((known != page || v.element != sizeof(array)) && memory_at(v.address, where) == HIPBUF_DEVICE) return false;
  if (std::memcmp(v.address, &array_mark, sizeof array_mark) != 0) return false;
  known = page;
  return true;
}

[[gnu::noinline]] inline void open_if_marked(array& a, bool may_be_extended, call_site where) {
  if (count_of(a.view) == 0 || a.view.address == nullptr || !starts_with_mark(a.view, where)) return;
  if (a.view.rank != 0) fail<usage_error>(where, "an array of hipbuf_array is no data; pass one of them at a time");
  if (a.view.element != sizeof(array) && !may_be_extended)
    fail<usage_error>(where, "a type that extends or holds a hipbuf_array is no data; pass that component");
  std::memcpy(&a, a.view.address, sizeof a);
}

/// Where a variable is a hipbuf_array, puts that in place of its description.
inline void open_handle(array& a, bool may_be_extended, call_site where) {
  if (a.type == first_other && a.view.element >= sizeof(array)) open_if_marked(a, may_be_extended, where);
}

/// Refuses a variable that the compiler may have replaced by a temporary, which is contiguous and pageable.
inline void require_in_place(const array& a, const char* advice, call_site where) {
  if ((a.doubts & unsure_place) == 0 || count_of(a.view) == 0 || !is_contiguous(a.view)) return;
  if (memory_at(a.view.address, where) != HIPBUF_PAGEABLE) return;
  fail<usage_error>(
      where, "the array may be a temporary copy, as for a vector subscript, an expression or a component; %s", advice);
}

/// Of a variable whose type gfortran does not give, only the bytes can show that it is not plain data.
inline void require_plain(const array& a, call_site where) {
  if (a.mark != 0 || (a.doubts & unsure_type) == 0 || a.type != first_other) return;
  if (a.view.element < gnu_descriptor_of_list || count_of(a.view) == 0) return;
  if (memory_at(a.view.address, where) != HIPBUF_PAGEABLE) return;
  const auto* const first = static_cast<const std::byte*>(a.view.address);
  const std::size_t bytes = a.view.element * (is_contiguous(a.view) ? count_of(a.view) : 1);
  if (has_gnu_allocatable(first, bytes)) refuse_allocatables(where);
}

/// Whether both are in use and have one intrinsic type, and nothing that a copy minds is in doubt.
inline bool need_no_check(const array& a, const array& b) noexcept {
  return a.holds != nothing && b.holds != nothing && a.type == b.type && a.type != untyped && a.type < first_other &&
         a.view.element == b.view.element && ((a.doubts | b.doubts) & ~(unsure_type | unsure_place)) == 0;
}

/// Checks two sides of one type. `part` is all of `a`, or some of it.
inline void require_copyable(const array& a, const hipbuf_view& part, const array& b, call_site where) {
  const auto is_sure = [](const array& each) { return (each.doubts & (unsure_extent | unsure_length)) == 0; };
  if (!is_sure(a)) require_known_size(a, is_sure(b) ? &b.view : nullptr, where);
  if (!is_sure(b)) require_known_size(b, is_sure(a) ? &part : nullptr, where);
  if (a.type > first_other || b.type > first_other) return;  // that was the type of a mold, which was checked
  require_plain(a, where);
  require_plain(b, where);
}

/// Calls `action` with the two views as hipbuf.h takes them.
template <class Action>
void with_views(const array& a, const hipbuf_view& part, const array& b, call_site where, Action action) {
  ((a.doubts | b.doubts) & uneven_steps) == 0 ? action(part, b.view)
                                              : action(as_bytes(a, part, where), as_bytes(b, b.view, where));
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
