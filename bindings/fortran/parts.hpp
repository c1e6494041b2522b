// Finds the memory of an array, or of the part that a call names.
#pragma once

#include "calls.hpp"
#include "descriptors.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {

inline bool is_live(const array& a) noexcept {
  return a.holds != nothing && (a.view.buffer.id == 0 || c::exists(a.view.buffer.id));
}

inline void require_no_owner(const array& a, call_site where) {
  if (a.holds == owned && is_live(a))
    fail<usage_error>(where, "the array is already allocated; free it first, or call reallocate");
}

inline std::byte* address_of(const array& a, call_site where) {
  hipbuf_buffer_info info{in_use(a, where).view.address, 0, HIPBUF_DEVICE, 0};
  if (a.view.buffer.id != 0) call(where, hipbuf_buffer_describe, a.view.buffer, &info);
  return static_cast<std::byte*>(info.address) + a.view.offset;
}

/// The part of `a` that a call names: by bounds, by a section of a pointer to it, or else all.
inline const hipbuf_view& part_of(const array& a, descriptor first, descriptor last, descriptor section,
                                  hipbuf_view& part, call_site where) {
  in_use(a, where);
  if (first == nullptr && last == nullptr && section == nullptr) return a.view;
  if (section == nullptr) {
    part = a.view;
    narrow(part, a, integers_of(first, "first", where), integers_of(last, "last", where), {}, where);
    return part;
  }
  if (first != nullptr || last != nullptr) fail<usage_error>(where, "give section, or first and last, and not both");
  array given;
  read_standard(given, *section, where);
  require_even_steps(given, where);
  part = given.view;
  if (given.type == first_other && a.type != integer_type && a.type != untyped) given.type = a.type;
  require_type(a, given, where);
  if (bytes_of(part, where) == 0) return part;
  std::ptrdiff_t reach[2] = {0, 0};  // below and above index 0
  for (int axis = 0; axis < part.rank; ++axis)
    reach[part.strides[axis] < 0 ? 0 : 1] += (part.extents[axis] - 1) * part.strides[axis];
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(part.address) - reinterpret_cast<std::uintptr_t>(address_of(a, where));
  const std::size_t begin = offset + static_cast<std::size_t>(reach[0]) * part.element;
  if (begin >= a.room) fail<usage_error>(where, "the section is not of a pointer to this array");
  require_room(a, begin, static_cast<std::size_t>(reach[1] - reach[0] + 1) * part.element, where);
  part.buffer = a.view.buffer;
  part.address = a.view.address;
  part.offset = a.view.offset + offset;
  return part;
}

/// Bytes of an array, packed in the shape of `model`.
inline hipbuf_view bytes_like(const array& a, std::size_t offset, const hipbuf_view& model, call_site where) {
  require_room(in_use(a, where), offset, bytes_of(model, where), where);
  hipbuf_view v = model;
  v.buffer = a.view.buffer;
  v.address = a.view.address;
  v.offset = a.view.offset + offset;
  for (int axis = 0; axis < v.rank; ++axis) v.strides[axis] = axis == 0 ? 1 : v.strides[axis - 1] * v.extents[axis - 1];
  return v;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
