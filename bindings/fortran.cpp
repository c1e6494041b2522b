// The C++ of hipbuf::fortran: it turns descriptors into views, and calls hipbuf.h. The modules in fortran/
// declare these functions. An optional argument that is absent is a null pointer, or a
// handle of -1.
#include <algorithm>
#include <climits>
#include <cstring>
#include <mutex>

#include "fortran/indices.hpp"
#include "fortran/operands.hpp"
#include "fortran/scopes.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {
namespace {

/// What a pointer to an empty array points to.
std::max_align_t target_of_empty;

/// The options of an allocation, with the handles that they point to.
struct allocation_options {
  allocation_options(int memory, std::uint64_t stream_id, std::uint64_t pool_id, const char* name) noexcept
      : stream{stream_id},
        pool{pool_id},
        all{{}, stream_id != absent ? &stream : nullptr, pool_id != absent ? &pool : nullptr, name} {
    std::memcpy(&all.memory, &memory, sizeof memory);
  }

  hipbuf_stream stream;
  hipbuf_pool pool;
  hipbuf_buffer_options all;
};

std::mutex type_lock, scope_lock;

constexpr const void* null_address = nullptr;
void copy_address(const void* from, void* to) { std::memcpy(to, from, sizeof(void*)); }

}  // namespace

extern "C" {

// gfortran 16 refers to this wherever a c_ptr is passed as class(*), as to set_argument, and defines it nowhere.
[[gnu::weak]] gnu_type c_ptr_type asm("____iso_c_binding_MOD___vtab___iso_c_binding_C_ptr") = {
    0, sizeof(void*), nullptr, &null_address, copy_address, nullptr, nullptr};

void hipbuf_f_lock_types() { type_lock.lock(); }
void hipbuf_f_unlock_types() { type_lock.unlock(); }
void hipbuf_f_lock_scopes() { scope_lock.lock(); }
void hipbuf_f_unlock_scopes() { scope_lock.unlock(); }

bool hipbuf_f_exists(std::uint64_t id) { return c::exists(id); }

int hipbuf_f_refuse(const char* message) {
  return status_for(nullptr, [&](call_site where) { fail<usage_error>(where, "%s", message); });
}

/// Reads `n` counts. Those that are not given keep their values.
int hipbuf_f_counts(descriptor given, const char* what, int n, std::size_t* counts) {
  return status_for(nullptr, [&](call_site where) {
    const integers list = integers_of(given, what, where);
    if (list.size > n) list.require_size(n, what, where);
    for (int i = 0; i < list.size; ++i) counts[i] = integers{1, {list.values[i]}}.count_or(0, what, where);
  });
}

int hipbuf_f_describe_class(descriptor given, const std::size_t* /*bits*/, array* result) {
  return status_so_far([&](call_site where) {
    read_standard(*result, *given, where);
    open_handle(*result, true, where);
  });
}

/// `element` is zeroed, has been initialised since, and has a derived type.
bool hipbuf_f_has_allocatables(descriptor element) {
  return has_standard_allocatable(static_cast<const std::byte*>(element->base_addr), element->elem_len);
}

void hipbuf_f_zero(descriptor element) { std::memset(element->base_addr, 0, element->elem_len); }

int hipbuf_f_refuse_allocatables() { return status_for(nullptr, refuse_allocatables); }

int hipbuf_f_refuse_address() { return status_for(nullptr, refuse_address); }

// NOLINTBEGIN(readability-identifier-naming): gfortran's names for procedures without bind(c)
int hipbuf_f_describe_(const gnu_descriptor* given, array* result) {
  return status_so_far([&](call_site where) {
    read_gnu_operand(*result, *given, where);
    open_handle(*result, false, where);
  });
}

int hipbuf_f_describe_class_(const gnu_descriptor* given, const std::size_t* bits, array* result) {
  return status_so_far([&](call_site where) {
    read_gnu_class(*result, *given, *bits / CHAR_BIT, where);
    open_handle(*result, true, where);
  });
}

bool hipbuf_f_has_allocatables_(const gnu_class* element) { return element->type->finalize != nullptr; }
// NOLINTEND(readability-identifier-naming)

/// A pooled allocation is so short that fortran_benchmark shows calls, and a copy of the whole of `trial`.
[[gnu::flatten]] int hipbuf_f_allocate(array* self, descriptor shape, descriptor lower, int type, std::size_t element,
                                       int memory, std::uint64_t stream, std::uint64_t pool, const char* name,
                                       std::uint64_t* scope, bool replaces) {
  return status_for(name != nullptr ? name : self->name, [&](call_site where) {
    if (!replaces) require_no_owner(*self, where);
    const integers extents = integers_of(shape, "shape", where), bounds = integers_of(lower, "lower", where);
    array trial;  // a failure must leave `self` as it is
    trial.view.element = element;
    set_shape(trial, extents, bounds, where);
    const char* const label = name != nullptr ? c::lasting_text(name) : replaces ? self->name : nullptr;
    const allocation_options options(memory, stream, pool, label);
    hipbuf_buffer buffer{};
    call(where, hipbuf_buffer_allocate, count_of(trial.view), element, &options.all, &buffer);
    const std::uint64_t owner = scope != nullptr ? the_scopes().add(*scope, buffer) : 0;
    if (replaces && self->holds == owned && is_live(*self)) call(where, hipbuf_buffer_free, self->view.buffer);
    start_view(self->view, nullptr, element, extents.size);
    self->room = set_shape(*self, extents, bounds, where);
    self->view.buffer = buffer;
    self->name = label;
    self->scope = owner;
    self->type = type;
    self->doubts = 0;
    self->holds = owned;
  });
}

/// Keeps the elements whose indices are in both shapes.
int hipbuf_f_resize(array* self, descriptor shape, std::uint64_t stream) {
  return status_for(self->name, [&](call_site where) {
    if (in_use(*self, where).holds != owned)
      fail<usage_error>(where, "only an array that was allocated can be resized");
    const int rank = self->view.rank;
    const integers extents = integers_of(shape, "shape", where);
    extents.require_size(rank, "shape", where);
    integers bounds{rank, {}};
    std::copy_n(self->lower, rank, bounds.values);
    array fresh = *self;
    fresh.room = set_shape(fresh, extents, bounds, where);
    const hipbuf_stream s{stream}, *const on = stream != absent ? &s : nullptr;
    call(where, c::allocate_successor, self->view.buffer, count_of(fresh.view), on, &fresh.view.buffer);
    hipbuf_view from = self->view, to = fresh.view;
    for (int axis = 0; axis < rank; ++axis)
      from.extents[axis] = to.extents[axis] = std::min(from.extents[axis], to.extents[axis]);
    try {
      call(where, hipbuf_copy, &from, &to, on);
    } catch (const failed&) {
      hipbuf_buffer_free(fresh.view.buffer);
      throw;
    }
    the_scopes().replace(self->scope, self->view.buffer, fresh.view.buffer);
    call(where, hipbuf_buffer_free, std::exchange(*self, fresh).view.buffer);
  });
}

/// Makes `result`, which has the size of an element, stand for memory that the program will know only by a pointer.
int hipbuf_f_allocate_address(array* result, int rank, descriptor shape, descriptor lower, int memory,
                              std::uint64_t stream, std::uint64_t pool, const char* name) {
  return status_for(name, [&](call_site where) {
    const integers extents = integers_of(shape, "shape", where);
    extents.require_size(rank, "shape", where);
    start_variable(*result, nullptr, result->view.element, rank, untyped);
    set_shape(*result, extents, integers_of(lower, "lower", where), where);
    const allocation_options options(memory, stream, pool, name);
    call(where, hipbuf_allocate, count_of(result->view), result->view.element, &options.all, &result->view.address);
  });
}

/// Frees the target of a pointer, as `deallocate` does.
int hipbuf_f_free_target(const array* pointer) {
  return status_for(nullptr, [&](call_site where) {
    if (pointer->view.address != &target_of_empty) call(where, hipbuf_free, pointer->view.address);
  });
}

int hipbuf_f_free(array* self) {
  return status_for(self->name, [&](call_site where) {
    if (in_use(*self, where).holds == owned) call(where, hipbuf_buffer_free, self->view.buffer);
    self->holds = nothing;
    self->view.rank = 0;
  });
}

void hipbuf_f_end_scope(std::uint64_t* scope) { the_scopes().end(*scope); }

/// Takes `other` as it is, or with a `shape` only its type, for the memory at `address`. What is wrapped with neither
/// `shape` nor `lower` has its lower bounds set.
int hipbuf_f_wrap(array* self, const array* other, void* address, descriptor shape, descriptor lower, bool pins,
                  const char* name) {
  return status_for(name, [&](call_site where) {
    require_no_owner(*self, where);
    array fresh = in_use(*other, where);
    if (pins) require_known_size(fresh, nullptr, where);
    if (pins) require_plain(fresh, where);
    if (pins) require_in_place(fresh, "pin the whole array", where);
    shape != nullptr ? require_aligned(fresh, address, where) : require_even_steps(fresh, where);
    fresh.mark = array_mark;
    fresh.scope = 0;
    fresh.doubts &= unsure_type;
    if (shape != nullptr) start_view(fresh.view, address, other->view.element, 0);
    if (shape != nullptr) set_shape(fresh, integers_of(shape, "shape", where), {}, where);
    if (lower != nullptr || pins) set_lower(fresh, integers_of(lower, "lower", where), where);
    fresh.room = bytes_of(fresh.view, where);
    fresh.name = name != nullptr ? c::lasting_text(name) : nullptr;
    fresh.holds = pins ? owned : borrowed;
    std::byte* const start = address_of(fresh, where);
    if (pins) {
      require_room(fresh, 0, fresh.room, where);
      start_view(fresh.view, nullptr, fresh.view.element, fresh.view.rank);
      call(where, hipbuf_buffer_pin, start, fresh.room / fresh.view.element, fresh.view.element, fresh.name,
           &fresh.view.buffer);
    } else if (fresh.room != 0 && memory_at(start, where) == HIPBUF_PAGEABLE) {
      fail<usage_error>(where, "%p is not device, managed or pinned memory", static_cast<void*>(start));
    }
    *self = fresh;
  });
}

int hipbuf_f_section(const array* self, descriptor first, descriptor last, descriptor step, array* result) {
  return status_for(self->name, [&](call_site where) {
    array part = in_use(*self, where);
    narrow(part.view, *self, integers_of(first, "first", where), integers_of(last, "last", where),
           integers_of(step, "step", where), where);
    set_lower(part, {}, where);
    part.room = bytes_of(part.view, where);
    part.holds = borrowed;
    *result = part;
  });
}

/// With a `mold`, the result has that type and starts at `offset`.
int hipbuf_f_reshape(array* self, descriptor shape, descriptor lower, const array* mold, descriptor offset) {
  return status_for(self->name, [&](call_site where) {
    array shaped = *self;
    const std::byte* const start = address_of(shaped, where);
    if (mold != nullptr) {
      shaped.type = in_use(*mold, where).type;
      shaped.view.element = mold->view.element;
      shaped.doubts = mold->doubts & unsure_type;
    }
    const std::size_t bytes =
        set_shape(shaped, integers_of(shape, "shape", where), integers_of(lower, "lower", where), where);
    const std::size_t skipped = integers_of(offset, "offset", where).count_or(0, "offset", where);
    require_room(*self, skipped, bytes, where);
    if (mold != nullptr) require_aligned(shaped, start + skipped, where);
    shaped.view.offset += skipped;
    if (mold != nullptr) shaped.room = bytes, shaped.holds = borrowed;
    *self = shaped;
  });
}

bool hipbuf_f_is_live(const array* self) { return is_live(*self); }

int hipbuf_f_address(const array* self, descriptor offset, void** address) {
  return status_for(self->name, [&](call_site where) {
    std::byte* const start = address_of(*self, where);
    const std::size_t skipped = integers_of(offset, "offset", where).count_or(0, "offset", where);
    if (skipped != 0) require_room(*self, skipped, 0, where);
    *address = start + skipped;
  });
}

int hipbuf_f_device(const array* self, int* device) {
  return status_for(self->name, [&](call_site where) {
    hipbuf_buffer_info info{};
    in_use(*self, where).view.buffer.id != 0
        ? call(where, hipbuf_buffer_describe, self->view.buffer, &info)
        : call(where, hipbuf_identify, self->view.address, &info.memory, &info.device);
    *device = info.device;
  });
}

int hipbuf_f_used_on(const array* self, std::uint64_t stream) {
  return status_for(self->name, [&](call_site where) {
    if (in_use(*self, where).view.buffer.id != 0)
      call(where, hipbuf_buffer_used_on, self->view.buffer, hipbuf_stream{stream});
  });
}

/// It is a function of its own, so that the calls which need none of it set none of it up.
[[gnu::noinline]] static int check_and_copy(const array* self, const array* other, bool to_self, descriptor first,
                                            descriptor last, descriptor section, descriptor offset,
                                            std::uint64_t stream, bool async) {
  return status_for(self->name != nullptr ? self->name : other->name, [&](call_site where) {
    hipbuf_view part;
    const bool whole = first == nullptr && last == nullptr && section == nullptr;
    const hipbuf_view* mine = whole ? &in_use(*self, where).view : &part_of(*self, first, last, section, part, where);
    in_use(*other, where);
    if (self->type == untyped && whole) {
      require_known_size(*other, nullptr, where);
      require_plain(*other, where);
      mine = &(part = bytes_like(*self, integers_of(offset, "offset", where).count_or(0, "offset", where), other->view,
                                 where));
    } else {
      if (offset != nullptr)
        fail<usage_error>(where, "offset is for the whole of an untyped array; use first and last");
      require_type(*self, *other, where);
      require_copyable(*self, *mine, *other, where);
    }
    with_views(*self, *mine, *other, where, [&](const hipbuf_view& a, const hipbuf_view& b) {
      in_order(stream, async, where, hipbuf_copy, hipbuf_copy_async, to_self ? &b : &a, to_self ? &a : &b);
    });
  });
}

int hipbuf_f_copy(const array* self, const array* other, bool to_self, descriptor first, descriptor last,
                  descriptor section, descriptor offset, std::uint64_t stream, bool async) {
  if (first != nullptr || last != nullptr || section != nullptr || offset != nullptr || !async || stream == absent ||
      !need_no_check(*self, *other))
    return check_and_copy(self, other, to_self, first, last, section, offset, stream, async);
  const hipbuf_status status =
      hipbuf_copy_async(&(to_self ? other : self)->view, &(to_self ? self : other)->view, {stream});
  return status == HIPBUF_SUCCESS ? 0 : named(status, self->name != nullptr ? self->name : other->name);
}

/// Here the destination has no intent, so nothing says that a temporary would be copied back.
int hipbuf_f_transfer(const array* from, const array* to, std::uint64_t stream, bool async) {
  const int status = status_so_far([&](call_site where) {
    require_in_place(*to, "copy_to takes a component, and no call writes through a vector subscript", where);
  });
  return status != 0 ? status : hipbuf_f_copy(to, from, true, nullptr, nullptr, nullptr, nullptr, stream, async);
}

int hipbuf_f_prefetch(const array* self, int device, std::uint64_t stream) {
  return status_for(self->name, [&](call_site where) {
    call(where, hipbuf_prefetch_async, &in_use(*self, where).view, device, hipbuf_stream{stream});
  });
}

int hipbuf_f_create_indices(index_list* self, const array* list, descriptor lower) {
  return status_for(nullptr,
                    [&](call_site where) { create_indices(*self, *list, integers_of(lower, "lower", where), where); });
}

int hipbuf_f_wrap_indices(index_list* self, const array* offsets) {
  return status_for(offsets->name, [&](call_site where) {
    require_no_owner(self->offsets, where);
    if (in_use(*offsets, where).type != integer_type) fail<usage_error>(where, "the offsets must be integers");
    *self = {*offsets, 0, -1};
    self->offsets.holds = borrowed;
  });
}

int hipbuf_f_by_index(const array* values, const index_list* indices, const array* packed, bool scatters, bool adds,
                      std::uint64_t stream, bool async) {
  return status_for(values->name != nullptr ? values->name : packed->name, [&](call_site where) {
    require_type(in_use(*values, where), in_use(*packed, where), where);
    require_suited(*indices, *values, where);
    const hipbuf_view* const list = &indices->offsets.view;
    if (adds) {
      return in_order(stream, async, where, hipbuf_scatter_add, hipbuf_scatter_add_async, &packed->view, list,
                      &values->view, type_of_number(values->type));
    }
    scatters ? in_order(stream, async, where, hipbuf_scatter, hipbuf_scatter_async, &packed->view, list, &values->view)
             : in_order(stream, async, where, hipbuf_gather, hipbuf_gather_async, &values->view, list, &packed->view);
  });
}

/// For hipbuf_mpi. The size becomes -2 for anything but a list of integers.
void hipbuf_f_read_list(descriptor given, integers* list) noexcept {
  try {
    *list = integers_of(given, "", {});
  } catch (...) {
    list->size = -2;
  }
}

int hipbuf_f_lend(const array* lent, hipbuf_loan* loan) {
  return status_for(lent->name, [&](call_site where) {
    void* address = nullptr;
    call(where, hipbuf_loan_begin, &in_use(*lent, where).view, loan, &address);
  });
}

int hipbuf_f_fill(const array* self, const array* value, descriptor first, descriptor last, descriptor section,
                  std::uint64_t stream, bool async) {
  return status_for(self->name, [&](call_site where) {
    hipbuf_view part;
    const hipbuf_view& target = part_of(*self, first, last, section, part, where);
    if (value->view.rank != 0 || value->mark != 0) fail<usage_error>(where, "the value to fill with must be a scalar");
    require_type(*self, *value, where);
    in_order(stream, async, where, hipbuf_fill, hipbuf_fill_async, &target, value->view.address);
  });
}

int hipbuf_f_memset(const array* self, int value, descriptor offset, descriptor bytes, std::uint64_t stream,
                    bool async) {
  return status_for(self->name, [&](call_site where) {
    if (value < -128 || value > 255) fail<bounds_error>(where, "%d is not the value of a byte", value);
    const std::size_t skipped = integers_of(offset, "offset", where).count_or(0, "offset", where);
    const std::size_t all = bytes_of(in_use(*self, where).view, where);
    const std::size_t n = integers_of(bytes, "bytes", where).count_or(all - std::min(all, skipped), "bytes", where);
    const hipbuf_view target = bytes_like(*self, skipped, hipbuf_bytes_at(nullptr, n), where);
    const auto byte = static_cast<unsigned char>(value);
    in_order(stream, async, where, hipbuf_fill, hipbuf_fill_async, &target, &byte);
  });
}

/// The pointer's elements have that type and size. With no `self` it is nullified.
static int point(const array* self, int type, std::size_t element, CFI_cdesc_t* pointer) {
  return status_for(self != nullptr ? self->name : nullptr, [&](call_site where) {
    if (self == nullptr) return void(pointer->base_addr = nullptr);
    std::byte* const start = address_of(*self, where);
    const hipbuf_view& v = self->view;
    array mold;
    start_variable(mold, nullptr, element, 0, type);
    if (self->mark != 0) require_type(*self, mold, where);
    if (pointer->rank != v.rank)
      fail<usage_error>(where, "a pointer of rank %d cannot point to an array of rank %d", int{pointer->rank}, v.rank);
    pointer->base_addr = start != nullptr ? static_cast<void*>(start) : &target_of_empty;
    pointer->elem_len = v.element;
    for (int axis = 0; axis < v.rank; ++axis) {
      pointer->dim[axis].lower_bound = self->lower[axis];
      pointer->dim[axis].extent = v.extents[axis];
      pointer->dim[axis].sm = v.strides[axis] * static_cast<CFI_index_t>(v.element);
    }
  });
}

// Fortran wants a name for each type of pointer.
#define HIPBUF_POINT(suffix, type, element) \
  int hipbuf_f_point_##suffix(const array* self, CFI_cdesc_t* p) { return point(self, type, element, p); }
HIPBUF_POINT(r4, real_type, 4)
HIPBUF_POINT(r8, real_type, 8)
HIPBUF_POINT(c4, complex_type, 8)
HIPBUF_POINT(c8, complex_type, 16)
HIPBUF_POINT(i1, integer_type, 1)
HIPBUF_POINT(i2, integer_type, 2)
HIPBUF_POINT(i4, integer_type, 4)
HIPBUF_POINT(i8, integer_type, 8)
HIPBUF_POINT(l1, logical_type, 1)
#undef HIPBUF_POINT

/// The first call makes the batch, from whichever thread.
int hipbuf_f_batch_add(hipbuf_batch* batch, const array* from, const array* to) {
  return status_for(to->name != nullptr ? to->name : from->name, [&](call_site where) {
    require_type(in_use(*from, where), in_use(*to, where), where);
    require_copyable(*from, from->view, *to, where);
    for (const array* side : {from, to})
      require_in_place(
          *side, "a batch takes a variable or a section of one, and with flang a source on the host must be pinned",
          where);
    static std::mutex lock;
    const std::lock_guard hold(lock);
    if (batch->id == 0) call(where, hipbuf_batch_create, batch);
    with_views(*from, from->view, *to, where,
               [&](const hipbuf_view& a, const hipbuf_view& b) { call(where, hipbuf_batch_add, *batch, &a, &b); });
  });
}

int hipbuf_f_batch_copy(hipbuf_batch batch, std::uint64_t stream, bool async) {
  return status_for(nullptr, [&](call_site where) {
    in_order(stream, async, where, hipbuf_batch_copy, hipbuf_batch_copy_async, batch);
  });
}

int hipbuf_f_set_argument(hipbuf_kernel kernel, int index, const array* value) {
  return status_for(value->name, [&](call_site where) {
    const hipbuf_view& v = in_use(*value, where).view;
    const hipbuf_type type = value->type == integer_type ? HIPBUF_SIGNED
                             : value->type == real_type  ? HIPBUF_FLOATING
                                                         : HIPBUF_BYTES;
    require_known_size(*value, nullptr, where);
    value->mark != 0 || v.rank != 0 ? call(where, hipbuf_kernel_set_memory, kernel, index, type, &v)
                                    : call(where, hipbuf_kernel_set_value, kernel, index, type, v.address, v.element);
  });
}
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
