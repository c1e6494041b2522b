// A Fortran array as the module keeps it: a view, a type and lower bounds. It makes no call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include "../c/status.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {

/// The intrinsic ones have gfortran's numbers. hipbuf_operands.F90 numbers the others, after `first_other`.
enum type_number : int {
  untyped = 0,
  integer_type = 1,
  logical_type = 2,
  real_type = 3,
  complex_type = 4,
  long_real_type = 5,
  character_type = 6,
  long_complex_type = 7,
  first_other = 100
};

enum holding : int { nothing, borrowed, owned };

/// What a compiler's description of a variable leaves open, or a view cannot say.
enum doubt : int {
  unsure_extent = 1,  ///< It is empty, or assumed-size.
  unsure_type = 2,    ///< Of a derived type or a long real, only the size is known.
  unsure_length = 4,  ///< It is one byte, or a literal string.
  unsure_place = 8,   ///< It looks like a temporary copy.
  uneven_steps = 16,  ///< Its strides are in bytes, and need not be whole numbers of elements.
};

/// How a hipbuf_array starts, by which it is told from data.
inline constexpr std::uint64_t array_mark = 0x5A6F1D3B97C2E481;

/// The same as `array_state` in hipbuf_operands.F90.
struct array {
  std::uint64_t mark;  ///< 0 for the description of a variable.
  hipbuf_view view;
  std::int64_t lower[HIPBUF_MAX_RANK];
  std::size_t room;  ///< The bytes from its start that it may be reshaped over, if it is contiguous.
  const char* name;
  std::uint64_t scope;
  int type;
  int holds;
  int doubts;
};

/// An integer argument of any kind: a scalar, or a list.
struct integers {
  int size = -1;  ///< If it is absent.
  std::int64_t values[HIPBUF_MAX_RANK];

  [[nodiscard]] bool present() const noexcept { return size >= 0; }

  void require_size(int wanted, const char* what, call_site where) const {
    if (present() && size != wanted) fail<bounds_error>(where, "%s has %d values, and needs %d", what, size, wanted);
  }

  /// The one value, which counts something.
  [[nodiscard]] std::size_t count_or(std::size_t absent, const char* what, call_site where) const {
    require_size(1, what, where);
    if (present() && values[0] < 0)
      fail<bounds_error>(where, "%s is %lld, which is negative", what, static_cast<long long>(values[0]));
    return present() ? static_cast<std::size_t>(values[0]) : absent;
  }
};

inline std::string type_text(int type, std::size_t element) {
  constexpr const char* names[] = {"",        "integer",   "logical",   "real",
                                   "complex", "long real", "character", "long complex"};
  if (type == first_other) return format("a derived type of %zu bytes", element);
  if (type > first_other) return format("derived type number %d, of %zu bytes", type - first_other, element);
  return type == untyped ? "untyped bytes"
                         : format("%s(%zu)", names[type], type == complex_type ? element / 2 : element);
}

inline hipbuf_type type_of_number(int type) noexcept {
  return type == integer_type   ? HIPBUF_SIGNED
         : type == real_type    ? HIPBUF_FLOATING
         : type == complex_type ? HIPBUF_COMPLEX
                                : HIPBUF_BYTES;
}

/// The type as an `unsure_type` would give it.
inline int family_of(int type) noexcept {
  return type == long_real_type      ? real_type
         : type == long_complex_type ? complex_type
                                     : std::min<int>(type, first_other);
}

inline void require_type(const array& a, const array& b, call_site where) {
  const bool unsure = ((a.doubts | b.doubts) & unsure_type) != 0;
  if (a.view.element == b.view.element && (unsure ? family_of(a.type) == family_of(b.type) : a.type == b.type)) return;
  fail<usage_error>(where, "the types differ: one side has %s, and the other %s",
                    type_text(a.type, a.view.element).c_str(), type_text(b.type, b.view.element).c_str());
}

/// Refuses a variable whose size is in doubt, unless `other`, which may be null, has a type and shape that settle it.
inline void require_known_size(const array& a, const hipbuf_view* other, call_site where) {
  if ((a.doubts & unsure_extent) != 0 &&
      (other == nullptr || std::count(other->extents, other->extents + other->rank, 0) == 0)) {
    fail<usage_error>(where, "the last extent of the Fortran array is -1: it is assumed-size, or ends like a(2:0)");
  }
  if ((a.doubts & unsure_length) != 0 && other == nullptr)
    fail<usage_error>(where, "gfortran does not tell a one-byte scalar from a literal string; pass an array of one");
}

inline void require_even_steps(const array& a, call_site where) {
  if ((a.doubts & uneven_steps) != 0)
    fail<bounds_error>(where, "the Fortran array steps by no multiple of its elements' %zu bytes", a.view.element);
}

/// A view of `a` as one of single bytes, which lie along a new first axis.
inline hipbuf_view as_bytes(const array& a, const hipbuf_view& v, call_site where) {
  if (v.rank == HIPBUF_MAX_RANK) fail<bounds_error>(where, "a section of components can have at most 14 dimensions");
  const auto element = static_cast<std::int64_t>(v.element);
  hipbuf_view bytes{v.buffer, v.address, v.offset, 1, v.rank + 1, {element}, {1}};
  for (int axis = 0; axis < v.rank; ++axis) {
    bytes.extents[axis + 1] = v.extents[axis];
    bytes.strides[axis + 1] = v.strides[axis] * ((a.doubts & uneven_steps) != 0 ? 1 : element);
  }
  return bytes;
}

/// A derived type is taken to need the alignment of its size, up to 8 bytes.
inline void require_aligned(const array& a, const void* address, call_site where) {
  const std::size_t part = a.view.element / (family_of(a.type) == complex_type ? 2 : 1);
  const std::size_t needed =
      a.type == character_type ? 1 : std::min<std::size_t>(part & -part, a.type >= first_other ? 8 : 16);
  if (reinterpret_cast<std::uintptr_t>(address) % needed == 0) return;
  fail<bounds_error>(where, "%p is misaligned for %s, which starts at a multiple of %zu bytes", address,
                     type_text(a.type, a.view.element).c_str(), needed);
}

inline const array& in_use(const array& a, call_site where) {
  if (a.holds == nothing) fail<c::invalid_handle>(where, "the array is not allocated");
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no array is a temporary
  return a;
}

inline std::size_t bytes_of(const hipbuf_view& v, call_site where) {
  std::size_t bytes = v.element;
  bool overflows = false;
  for (int axis = 0; axis < v.rank; ++axis) {
    if (v.extents[axis] == 0) return 0;
    overflows = overflows || __builtin_mul_overflow(bytes, v.extents[axis], &bytes);
  }
  if (overflows || bytes > PTRDIFF_MAX) fail<bounds_error>(where, "the size of the shape overflows");
  return bytes;
}

/// The elements of a view that `bytes_of` has accepted.
inline std::size_t count_of(const hipbuf_view& v) noexcept {
  std::size_t count = 1;
  for (int axis = 0; axis < v.rank; ++axis) count *= static_cast<std::size_t>(v.extents[axis]);
  return count;
}

inline bool is_contiguous(const hipbuf_view& v) noexcept {
  std::int64_t next = 1;
  for (int axis = 0; axis < v.rank; next *= v.extents[axis++]) {
    if (v.extents[axis] > 1 && v.strides[axis] != next) return std::count(v.extents, v.extents + v.rank, 0) != 0;
  }
  return true;
}

inline void set_lower(array& a, const integers& lower, call_site where) {
  lower.require_size(a.view.rank, "lower", where);
  for (int axis = 0; axis < a.view.rank; ++axis) {
    a.lower[axis] = lower.present() ? lower.values[axis] : 1;
    if (a.lower[axis] > INT64_MAX - a.view.extents[axis])
      fail<bounds_error>(where, "the upper bound of dimension %d overflows", axis + 1);
  }
}

/// Packs the array in that shape, and gives its bytes.
inline std::size_t set_shape(array& a, const integers& shape, const integers& lower, call_site where) {
  a.view.rank = shape.size;
  std::uint64_t stride = 1;
  for (int axis = 0; axis < shape.size; ++axis) {
    if (shape.values[axis] < 0)
      fail<bounds_error>(where, "an extent of %lld is negative", static_cast<long long>(shape.values[axis]));
    a.view.extents[axis] = shape.values[axis];
    a.view.strides[axis] = static_cast<std::int64_t>(stride);
    stride *= static_cast<std::uint64_t>(shape.values[axis]);
  }
  set_lower(a, lower, where);
  return bytes_of(a.view, where);
}

inline void require_room(const array& a, std::size_t offset, std::size_t bytes, call_site where) {
  if (!is_contiguous(a.view)) fail<usage_error>(where, "the array is a section that is not contiguous");
  if (offset > a.room || bytes > a.room - offset) {
    fail<bounds_error>(where, "%zu bytes at the offset %zu do not fit in the array's %zu", bytes, offset, a.room);
  }
}

/// Narrows a view of `a` to `a(first(1):last(1):step(1), ...)`.
inline void narrow(hipbuf_view& v, const array& a, const integers& first, const integers& last, const integers& step,
                   call_site where) {
  first.require_size(v.rank, "first", where);
  last.require_size(v.rank, "last", where);
  step.require_size(v.rank, "step", where);
  for (int axis = 0; axis < v.rank; ++axis) {
    const std::int64_t low = a.lower[axis], high = low + (a.view.extents[axis] - 1);
    const std::int64_t from = first.present() ? first.values[axis] : low,
                       to = last.present() ? last.values[axis] : high;
    const std::int64_t by = step.present() ? step.values[axis] : 1;
    if (by == 0) fail<bounds_error>(where, "the step of dimension %d is 0", axis + 1);
    const __int128_t extent = std::max<__int128_t>(0, (__int128_t{to} - from + by) / by),
                     end = from + (extent - 1) * by;
    if (extent != 0 && (from < low || from > high || end < low || end > high)) {
      using wide = long long;
      fail<bounds_error>(where, "%lld:%lld is outside the bounds %lld:%lld of dimension %d", wide{from}, wide{to},
                         wide{low}, wide{high}, axis + 1);
    }
    v.extents[axis] = static_cast<std::int64_t>(extent);
    if (extent != 0) v.offset += static_cast<std::size_t>((from - low) * v.strides[axis]) * v.element;
    if (extent > 1) v.strides[axis] *= by;
  }
  // A view's offset cannot be negative, as that into a reversed section of an address would be.
  if (v.address != nullptr)
    v.address = static_cast<std::byte*>(v.address) + static_cast<std::ptrdiff_t>(std::exchange(v.offset, 0));
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
