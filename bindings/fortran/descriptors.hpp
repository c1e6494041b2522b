// Reads the standard descriptors that Fortran compilers pass for an array.
#pragma once

#include <ISO_Fortran_binding.h>

#include <cstring>
#include <hipbuf/interop/fortran.hpp>

#include "array.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {

using descriptor = const CFI_cdesc_t*;

inline int type_of(CFI_type_t code) noexcept {
  if (is_fortran_type(code, CFI_type_int)) return integer_type;
#ifndef CFI_type_Logical  // gfortran's header, whose CFI_type_Bool is not C++
  if (code == CFI_type_Bool) return logical_type;
#endif
  if (code == CFI_type_char) return character_type;
  if (code == CFI_type_float || code == CFI_type_double) return real_type;
  return code == CFI_type_float_Complex || code == CFI_type_double_Complex ? complex_type : first_other;
}

inline std::int64_t integer_at(const std::byte* address, std::size_t bytes) noexcept {
  const auto read = [address](auto value) { return std::memcpy(&value, address, sizeof value), std::int64_t{value}; };
  return bytes == 4   ? read(std::int32_t{})
         : bytes == 8 ? read(std::int64_t{})
         : bytes == 2 ? read(std::int16_t{})
                      : read(std::int8_t{});
}

inline integers integers_of(const CFI_cdesc_t* given, const char* what, call_site where) {
  integers result;
  if (given == nullptr) return result;
  if (type_of(given->type) != integer_type || given->rank > 1)
    fail<usage_error>(where, "%s must be an integer, or a list of them", what);
  const CFI_index_t size = given->rank == 0 ? 1 : std::max<CFI_index_t>(0, given->dim[0].extent);
  if (size > HIPBUF_MAX_RANK)
    fail<bounds_error>(where, "%s has %td values, and an array at most 15 dimensions", what, size);
  const auto* next = static_cast<const std::byte*>(given->base_addr);
  for (result.size = 0; result.size < size; next += given->rank == 0 ? 0 : given->dim[0].sm) {
    result.values[result.size++] = integer_at(next, given->elem_len);
  }
  return result;
}

inline void start_view(hipbuf_view& v, void* address, std::size_t element, int rank) noexcept {
  v.buffer = {0};
  v.address = address;
  v.offset = 0;
  v.element = element;
  v.rank = rank;
}

[[noreturn]] inline void refuse_allocatables(call_site where) {
  fail<usage_error>(where, "a type with allocatable components or a final procedure cannot be copied as bytes");
}

[[noreturn]] inline void refuse_no_bytes(call_site where) {
  fail<usage_error>(where, "the elements of the Fortran array have no bytes");
}

[[noreturn]] inline void refuse_address(call_site where) {
  fail<usage_error>(where,
                    "a c_ptr is an address and no data; give it a type and a shape by wrap_address or c_f_pointer");
}

/// Starts the description of a variable. Its lower bounds and room are left unset.
inline void start_variable(array& a, void* address, std::size_t element, int rank, int type) noexcept {
  start_view(a.view, address, element, rank);
  a.mark = 0;
  a.name = nullptr;
  a.scope = 0;
  a.type = type;
  a.holds = borrowed;
  a.doubts = 0;
}

/// `step` is in bytes. The axes are set in order.
inline void set_axis(array& a, int axis, std::ptrdiff_t extent, std::ptrdiff_t step, call_site where) {
  const auto element = static_cast<std::ptrdiff_t>(a.view.element);
  if (extent == -1 && axis == a.view.rank - 1) a.doubts |= unsure_extent;
  if (element == 0) refuse_no_bytes(where);
  if (extent > 1 && step != element && step % element != 0 && (a.doubts & uneven_steps) == 0) {
    for (int earlier = 0; earlier < axis; ++earlier) a.view.strides[earlier] *= element;
    a.doubts |= uneven_steps;
  }
  a.view.extents[axis] = std::max<std::ptrdiff_t>(0, extent);  // gfortran gives a(5:0) the extent -4
  a.view.strides[axis] = (a.doubts & uneven_steps) != 0 ? step : step == element ? 1 : step / element;
}

inline void read_standard(array& a, const CFI_cdesc_t& given, call_site where) {
  start_variable(a, given.base_addr, given.elem_len, given.rank, type_of(given.type));
  for (int axis = 0; axis < given.rank; ++axis) set_axis(a, axis, given.dim[axis].extent, given.dim[axis].sm, where);
}

/// Whether an element that has just been initialised has the descriptor of an allocatable, as flang keeps one.
inline bool has_standard_allocatable(const std::byte* element, std::size_t bytes) noexcept {
  constexpr std::size_t header = offsetof(CFI_cdesc_t, dim);
  for (std::size_t at = 0; at + header <= bytes; at += alignof(void*)) {
    int version = 0;
    CFI_attribute_t attribute = 0;
    std::memcpy(&version, element + at + offsetof(CFI_cdesc_t, version), sizeof version);
    std::memcpy(&attribute, element + at + offsetof(CFI_cdesc_t, attribute), sizeof attribute);
    if (version == CFI_VERSION && attribute == CFI_attribute_allocatable) return true;
  }
  return false;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
