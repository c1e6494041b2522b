/// @file
/// Views of Fortran arrays, from the descriptors that `bind(c)` procedures receive.
/// It needs `ISO_Fortran_binding.h` from the Fortran compiler that makes the descriptors.
#pragma once

#include <ISO_Fortran_binding.h>

#include <complex>
#include <cstdint>
#include <hipbuf/view.hpp>
#include <type_traits>

namespace hipbuf::inline HIPBUF_RELEASE {
namespace detail {

/// The descriptor's code for `T`, or CFI_type_other if only its size can be checked.
template <class T>
constexpr CFI_type_t fortran_type() noexcept {
  if constexpr (std::is_same_v<T, float>) return CFI_type_float;
  if constexpr (std::is_same_v<T, double>) return CFI_type_double;
  if constexpr (std::is_same_v<T, std::complex<float>>) return CFI_type_float_Complex;
  if constexpr (std::is_same_v<T, std::complex<double>>) return CFI_type_double_Complex;
  if constexpr (std::is_same_v<T, std::int8_t>) return CFI_type_int8_t;
  if constexpr (std::is_same_v<T, std::int16_t>) return CFI_type_int16_t;
  if constexpr (std::is_same_v<T, std::int32_t>) return CFI_type_int32_t;
  if constexpr (std::is_same_v<T, std::int64_t>) return CFI_type_int64_t;
  return CFI_type_other;
}

/// Whether a descriptor's code stands for `wanted`, given that the sizes agree. gfortran has one code for each size of
/// integer, and flang one for each of C's names.
inline bool is_fortran_type(CFI_type_t code, CFI_type_t wanted) noexcept {
  const auto is_integer = [](CFI_type_t t) {
    constexpr int integers[] = {CFI_type_signed_char, CFI_type_short,   CFI_type_int,      CFI_type_long,
                                CFI_type_long_long,   CFI_type_size_t,  CFI_type_int8_t,   CFI_type_int16_t,
                                CFI_type_int32_t,     CFI_type_int64_t, CFI_type_intptr_t, CFI_type_ptrdiff_t};
    bool found = false;
    for (const int each : integers) found = found || each == t;
    return found;
  };
  return wanted == CFI_type_other || code == wanted || (is_integer(code) && is_integer(wanted));
}

/// Writes the first `rank` extents and strides of an array whose elements have that size and alignment.
inline void read_descriptor(const CFI_cdesc_t& array, CFI_type_t type, std::size_t size, std::size_t alignment,
                            int rank, std::ptrdiff_t* extents, std::ptrdiff_t* strides, call_site where) {
  if (array.version != CFI_VERSION) {  // what follows it differs between compilers
    fail<usage_error>(where,
                      "the Fortran array's descriptor has version %d and this file's ISO_Fortran_binding.h has %d; use "
                      "the Fortran compiler's own header",
                      int{array.version}, int{CFI_VERSION});
  }
  if (array.base_addr == nullptr && array.attribute != CFI_attribute_other) {
    fail<usage_error>(where, "the Fortran array is not allocated or associated");
  }
  if (array.elem_len != size || !is_fortran_type(array.type, type)) {
    fail<usage_error>(where, "the Fortran array has %zu-byte elements of type code %d, unlike the view's of %zu bytes",
                      array.elem_len, int{array.type}, size);
  }
  if (array.rank > rank) {
    fail<bounds_error>(where, "a Fortran array of rank %d does not fit a view of rank %d", int{array.rank}, rank);
  }
  if (reinterpret_cast<std::uintptr_t>(array.base_addr) % alignment != 0) {
    fail<bounds_error>(where, "the Fortran array does not have the %zu-byte alignment of the view's type", alignment);
  }
  const auto bytes = static_cast<std::ptrdiff_t>(size);
  for (int axis = 0; axis < rank; ++axis) {
    CFI_dim_t dim{};  // its members have no fixed order
    dim.extent = 1;
    dim.sm = bytes;
    if (axis < array.rank) dim = array.dim[axis];
    if (dim.extent == -1 && axis == array.rank - 1) {
      fail<usage_error>(where, "the last extent of the Fortran array is -1: it is assumed-size, or ends like a(2:0)");
    }
    if (dim.extent > 1 && dim.sm % bytes != 0) {
      fail<bounds_error>(where,
                         "dimension %d of the Fortran array steps by %td bytes, no multiple of its elements' %zu",
                         axis + 1, dim.sm, size);
    }
    extents[axis] = dim.extent < 0 ? 0 : dim.extent;  // gfortran gives a(5:0) the extent -4
    strides[axis] = dim.sm / bytes;
  }
}

}  // namespace detail

/// The elements of a Fortran array or section as a `View`, which is a host_view or, for a Fortran pointer to device
/// memory, a device_view. Nothing is copied. Axes keep their order and count from 0, so `a(i, j)` is `v(i - 1, j - 1)`.
///
/// An array of lower rank than the view gets trailing axes of extent 1, so one view type can serve an assumed-rank
/// argument. Real, complex and signed integer elements must match the array's type; any other element type
/// need only have its size.
/// @throws usage_error if the array is unallocated or assumed-size, or its elements do not match.
/// @throws bounds_error if its rank is higher than the view's, or it is not aligned or spaced in whole elements.
template <class View>
[[nodiscard]] View from_fortran(const CFI_cdesc_t& array, call_site where = call_site::here()) {
  using element = typename View::element_type;
  constexpr std::size_t slots = detail::shape<View::rank()>::slots;
  std::ptrdiff_t extents[slots] = {};
  std::ptrdiff_t strides[slots] = {};
  detail::read_descriptor(array, detail::fortran_type<std::remove_const_t<element>>(), sizeof(element),
                          alignof(element), static_cast<int>(View::rank()), extents, strides, where);
  return View(static_cast<element*>(array.base_addr), extents, strides, where);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
