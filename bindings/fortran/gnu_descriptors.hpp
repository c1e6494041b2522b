// Reads gfortran's own descriptors, and refuses the forms for which they are wrong.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "descriptors.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {

/// As it has been since version 8. The standard one that gfortran makes of a `class(*)` array has neither the type nor
/// the size of the elements, and does not show a temporary.
struct gnu_descriptor {
  void* address;
  std::ptrdiff_t offset;
  std::size_t element;
  int version;
  unsigned char rank, type;
  short attribute;
  std::ptrdiff_t span;  ///< The bytes in a stride of 1.
  struct {
    std::ptrdiff_t stride, lower, upper;
  } axes[HIPBUF_MAX_RANK];

  [[nodiscard]] int type_number() const noexcept {
    return (type >= integer_type && type <= complex_type) || type == character_type ? int{type} : first_other;
  }
};

/// The bytes of one of rank 1.
inline constexpr std::size_t gnu_descriptor_of_list = offsetof(gnu_descriptor, axes) + sizeof(gnu_descriptor::axes[0]);

/// What gfortran passes with a class(*) argument, to say what type it has.
struct gnu_type {
  int hash;
  std::size_t size;
  const gnu_type* extends;
  const void* initial_value;
  void (*copy)(const void* from, void* to);
  void (*finalize)();  ///< Null unless it has allocatable components or a final procedure.
  void (*deallocate)();
};

/// A class(*) scalar.
struct gnu_class {
  void* address;
  const gnu_type* type;
};

/// Its strides count elements, unless `span` says otherwise.
inline void read_gnu_axes(array& a, const gnu_descriptor& given, call_site where) {
  const int rank = given.rank;
  for (int axis = 0; axis < rank; ++axis) {
    const auto [stride, lower, upper] = given.axes[axis];
    a.view.extents[axis] = std::max<std::ptrdiff_t>(0, upper - lower + 1);
    a.view.strides[axis] = stride;
    if (upper == -1 && lower >= 1 && axis == rank - 1) a.doubts |= unsure_extent;
  }
  if (rank != 0 && a.view.element == 0) refuse_no_bytes(where);
}

struct address_range {
  std::uintptr_t first = 0, end = 0;

  [[nodiscard]] bool has(std::uintptr_t address) const noexcept { return address >= first && address < end; }
};

inline address_range thread_stack() noexcept {
  void* stack = nullptr;
  std::size_t bytes = 0;
  if (pthread_attr_t thread; pthread_getattr_np(pthread_self(), &thread) == 0) {
    pthread_attr_getstack(&thread, &stack, &bytes);
    pthread_attr_destroy(&thread);
  }
  return {reinterpret_cast<std::uintptr_t>(stack), reinterpret_cast<std::uintptr_t>(stack) + bytes};
}

/// The last segment of the main program, which has its variables.
inline address_range program_data() noexcept {
  address_range data;
  dl_iterate_phdr(
      [](dl_phdr_info* program, std::size_t, void* result) {
        for (int i = 0; i < program->dlpi_phnum; ++i) {
          const auto& segment = program->dlpi_phdr[i];
          const std::uintptr_t first = program->dlpi_addr + segment.p_vaddr;
          if (segment.p_type == PT_LOAD) *static_cast<address_range*>(result) = {first, first + segment.p_memsz};
        }
        return 1;
      },
      &data);
  return data;
}

/// False for an address in static storage, or on the thread's stack. The ranges are kept, since asking takes longer
/// than queueing a copy. The heap may grow into the range of an unlimited stack, but not past the current frame.
inline bool may_be_allocated(const void* address) noexcept {
  static const address_range data = program_data();
  static thread_local const address_range stack = thread_stack();
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (data.has(at) || (stack.has(frame) && address_range{frame, stack.end}.has(at))) return false;
  Dl_info object;
  return dladdr(address, &object) == 0;
}

[[gnu::noinline]] inline void check_gnu_scalar(array& a, const gnu_descriptor& given, call_site where) {
  constexpr int any_pointer = 10;
  if (given.type == any_pointer) refuse_address(where);
  if (a.type == character_type)
    fail<usage_error>(where, "gfortran gives a single substring the length of its parent; pass an array of strings");
  if (given.element == 1) a.doubts |= unsure_length;
}

/// gfortran finds the start of a section of strings of deferred length by the length that they had when the caller
/// began, and nothing in the descriptor shows it. A temporary is filled rightly, but no dummy that takes every type
/// forces one for strings alone. So this lets through only what looks like a plain array of constant size.
[[gnu::noinline]] inline void check_gnu_strings(const array& a, call_site where) {
  if ((a.doubts & unsure_place) != 0 || count_of(a.view) == 0) return;
  if (is_contiguous(a.view) && !may_be_allocated(a.view.address)) return;
  fail<usage_error>(where,
                    "gfortran gives a wrong address for a section of strings of deferred length, and strings that are "
                    "allocated or not contiguous may be one; add a substring range, as in names(2:)(1:n) for a "
                    "variable n, or on the device use wrap_address");
}

/// Reads a `type(*)` argument. A section of components comes as a temporary, which gfortran copies back.
inline void read_gnu_operand(array& a, const gnu_descriptor& given, call_site where) {
  const int type = given.type_number();
  start_variable(a, given.address, given.element, given.rank, type);
  // The bounds of a variable start at 1 here.
  a.doubts =
      given.rank != 0 && given.axes[0].lower == 0 && given.offset == 0 ? unsure_type | unsure_place : unsure_type;
  if (given.rank == 0) return check_gnu_scalar(a, given, where);
  read_gnu_axes(a, given, where);
  if (given.span != static_cast<std::ptrdiff_t>(given.element) && given.span != 0 && count_of(a.view) != 0) {
    fail<usage_error>(where,
                      "gfortran gives a wrong address for a section of a pointer to components, or of a polymorphic "
                      "array; pass the components themselves, as in a%%x, or use select type");
  }
  if (type == character_type) check_gnu_strings(a, where);
}

/// Reads a `class(*)` argument. `storage` is the size of an element by `storage_size`, which is wrong for characters.
inline void read_gnu_class(array& a, const gnu_descriptor& given, std::size_t storage, call_site where) {
  const std::size_t element = given.type == character_type ? given.element : storage;
  if (given.rank != 0 && given.element != element)
    fail<usage_error>(where,
                      "gfortran passes a section of components, such as a%%x, with the wrong type; pass a(1)%%x");
  start_variable(a, given.address, element, given.rank, given.type_number());
  read_gnu_axes(a, given, where);
  if (given.rank == 0 || a.type == first_other || given.span == 0 || given.span == static_cast<std::ptrdiff_t>(element))
    return;
  for (int axis = 0; axis < given.rank; ++axis) a.view.strides[axis] *= given.span;
  a.doubts |= uneven_steps;
}

/// Whether the start of a variable has the descriptor of an array that is allocated.
inline bool has_gnu_allocatable(const std::byte* first, std::size_t bytes) noexcept {
  for (std::size_t at = 0; at + gnu_descriptor_of_list <= std::min<std::size_t>(bytes, 16384); at += alignof(void*)) {
    if (first[at + offsetof(gnu_descriptor, rank)] == std::byte{0}) continue;
    gnu_descriptor d{};
    std::memcpy(&d, first + at, std::min(sizeof d, bytes - at));
    if (d.address == nullptr || d.version != 0 || d.rank < 1 || d.rank > HIPBUF_MAX_RANK || d.type == 0) continue;
    std::size_t origin = static_cast<std::size_t>(d.offset);
    for (int axis = 0; axis < d.rank; ++axis)
      origin += static_cast<std::size_t>(d.axes[axis].lower) * static_cast<std::size_t>(d.axes[axis].stride);
    if (d.attribute == 0 && d.element != 0 && d.element <= UINT32_MAX && d.axes[0].stride == 1 && origin == 0)
      return true;
  }
  return false;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
