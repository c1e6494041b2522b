// Reads what Fortran compilers pass for an array.
#pragma once

#include <ISO_Fortran_binding.h>

#include <cstring>
#include <hipbuf/interop/fortran.hpp>

#include "array.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {

inline int type_of(CFI_type_t code) noexcept {
  if (is_fortran_type(code, CFI_type_int)) return integer_type;
  if (code == CFI_type_float || code == CFI_type_double) return real_type;
  return code == CFI_type_float_Complex || code == CFI_type_double_Complex ? complex_type : first_other;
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
    const auto read = [next](auto value) { return std::memcpy(&value, next, sizeof value), std::int64_t{value}; };
    const std::size_t bytes = given->elem_len;
    result.values[result.size++] = bytes == 4   ? read(std::int32_t{})
                                   : bytes == 8 ? read(std::int64_t{})
                                   : bytes == 2 ? read(std::int16_t{})
                                                : read(std::int8_t{});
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

/// `step` is in bytes.
inline void set_axis(hipbuf_view& v, int axis, std::ptrdiff_t extent, std::ptrdiff_t step, call_site where) {
  const auto element = static_cast<std::ptrdiff_t>(v.element);
  if (extent == -1 && axis == v.rank - 1)
    fail<usage_error>(where, "the last extent of the Fortran array is -1: it is assumed-size, or ends like a(2:0)");
  if (element == 0) fail<usage_error>(where, "the elements of the Fortran array have no bytes");
  if (extent > 1 && step != element && step % element != 0) {
    fail<bounds_error>(where, "dimension %d of the Fortran array steps by %td bytes, no multiple of its elements' %td",
                       axis + 1, step, element);
  }
  v.extents[axis] = std::max<std::ptrdiff_t>(0, extent);  // gfortran gives a(5:0) the extent -4
  v.strides[axis] = step == element ? 1 : step / element;
}

/// Gives the type.
inline int read_standard(hipbuf_view& v, const CFI_cdesc_t& given, call_site where) {
  start_view(v, given.base_addr, given.elem_len, given.rank);
  for (int axis = 0; axis < v.rank; ++axis) set_axis(v, axis, given.dim[axis].extent, given.dim[axis].sm, where);
  return type_of(given.type);
}

/// gfortran's own descriptor, as it has been since version 8. The standard one that it makes of a `class(*)` array has
/// neither the type nor the size of the elements, and for a derived type wrong strides.
struct gnu_descriptor {
  void* address;
  std::ptrdiff_t offset;
  std::size_t element;
  int version;
  unsigned char rank, type;
  short attribute;
  std::ptrdiff_t span;  ///< The bytes in a stride of 1. It is left unset for a derived type.
  struct {
    std::ptrdiff_t stride, lower, upper;
  } axes[HIPBUF_MAX_RANK];
};

/// Gives the type. `storage` is the size of an element by `storage_size`, which is wrong for characters.
inline int read_gnu(hipbuf_view& v, const gnu_descriptor& given, std::size_t storage, call_site where) {
  const bool intrinsic = (given.type >= integer_type && given.type <= complex_type) || given.type == character_type;
  const std::size_t element = given.type == character_type ? given.element : storage;
  if (given.rank != 0 && given.element != element) {
    fail<usage_error>(where,
                      "gfortran passes a section of components, such as a%%x, with the wrong address; pass a pointer "
                      "to it, or a copy");
  }
  start_view(v, given.address, element, given.rank);
  const std::ptrdiff_t span = intrinsic && given.span != 0 ? given.span : static_cast<std::ptrdiff_t>(element);
  for (int axis = 0; axis < v.rank; ++axis) {
    const auto& [stride, lower, upper] = given.axes[axis];
    const bool assumed_size = upper == -1 && lower >= 1 && axis == v.rank - 1;
    set_axis(v, axis, assumed_size ? -1 : std::max<std::ptrdiff_t>(0, upper - lower + 1), stride * span, where);
  }
  return intrinsic ? int{given.type} : first_other;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
