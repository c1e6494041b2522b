// The C++ of hipbuf::fortran: it turns descriptors into views, and calls hipbuf.h. The modules in fortran/
// declare these functions. An optional argument that is absent is a null pointer, or a
// handle of -1.
#include <climits>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "fortran/descriptors.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {
namespace {

using descriptor = const CFI_cdesc_t*;
constexpr std::uint64_t absent = UINT64_MAX;

/// Stands for a failure of hipbuf.h's, whose message is kept already.
struct failed {
  hipbuf_status status;
};

/// Calls a function of hipbuf.h on behalf of the caller's place.
template <class Function, class... Arguments>
void call(call_site where, Function function, Arguments... arguments) {
  c::next_site = where;
  if (const hipbuf_status status = function(arguments...); status != HIPBUF_SUCCESS) throw failed{status};
}

/// The body of every function. A message ends with the array's name, if it has one.
template <class Action>
int status_for(const char* name, Action action) noexcept {
  const call_site where = std::exchange(c::next_site, {});
  hipbuf_status status = HIPBUF_SUCCESS;
  try {
    action(where);
  } catch (const failed& f) {
    status = f.status;
  } catch (...) {
    status = c::status_of_exception(where);
  }
  if (status != HIPBUF_SUCCESS && name != nullptr) c::name_in_last_error(name);
  return status;
}

/// `read` fills in the view, and gives the type.
template <class Read>
int describe(array& result, Read read) noexcept {
  result.name = nullptr;
  result.holds = borrowed;
  return status_for(nullptr, [&](call_site where) { result.type = read(where); });
}

bool is_live(const array& a) noexcept {
  return a.holds != nothing && (a.view.buffer.id == 0 || c::exists(a.view.buffer.id));
}

void require_no_owner(const array& a, call_site where) {
  if (a.holds == owned && is_live(a))
    fail<usage_error>(where, "the array is already allocated; free it first, or call reallocate");
}

std::byte* address_of(const array& a, call_site where) {
  hipbuf_buffer_info info{in_use(a, where).view.address, 0, HIPBUF_DEVICE, 0};
  if (a.view.buffer.id != 0) call(where, hipbuf_buffer_describe, a.view.buffer, &info);
  return static_cast<std::byte*>(info.address) + a.view.offset;
}

/// The part of `a` that a call names: by bounds, by a section of a pointer to it, or else all.
const hipbuf_view& part_of(const array& a, descriptor first, descriptor last, descriptor section, hipbuf_view& part,
                           call_site where) {
  in_use(a, where);
  if (first == nullptr && last == nullptr && section == nullptr) return a.view;
  if (section == nullptr) {
    part = a.view;
    narrow(part, a, integers_of(first, "first", where), integers_of(last, "last", where), {}, where);
    return part;
  }
  if (first != nullptr || last != nullptr) fail<usage_error>(where, "give section, or first and last, and not both");
  const int type = read_standard(part, *section, where);
  require_type(a,
               type == first_other && (a.type >= first_other || a.type == logical_type || a.type == character_type)
                   ? a.type
                   : type,
               part.element, where);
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
hipbuf_view bytes_like(const array& a, std::size_t offset, const hipbuf_view& model, call_site where) {
  require_room(in_use(a, where), offset, bytes_of(model, where), where);
  hipbuf_view v = model;
  v.buffer = a.view.buffer;
  v.address = a.view.address;
  v.offset = a.view.offset + offset;
  for (int axis = 0; axis < v.rank; ++axis) v.strides[axis] = axis == 0 ? 1 : v.strides[axis - 1] * v.extents[axis - 1];
  return v;
}

/// Calls the form of a function that `stream` and `async` ask for.
template <class Waiting, class Queueing, class... Arguments>
void in_order(std::uint64_t stream, bool async, call_site where, Waiting waiting, Queueing queueing,
              Arguments... arguments) {
  const hipbuf_stream s{stream};
  if (async && stream == absent) fail<usage_error>(where, "an async call needs a stream");
  async ? call(where, queueing, arguments..., s) : call(where, waiting, arguments..., stream != absent ? &s : nullptr);
}

/// The buffers of each hipbuf_scope, by the variable's address, so that a copy of the variable has none.
struct scopes {
  std::mutex lock;
  std::map<const void*, std::vector<hipbuf_buffer>> buffers;
};

scopes& the_scopes() {
  static auto* const one = new scopes;
  return *one;
}

void leave_to_scope(const void* scope, hipbuf_buffer buffer) try {
  const std::lock_guard lock(the_scopes().lock);
  std::vector<hipbuf_buffer>& list = the_scopes().buffers[scope];
  if (list.size() == list.capacity()) std::erase_if(list, [](hipbuf_buffer b) { return !c::exists(b.id); });
  list.push_back(buffer);
} catch (...) {
  hipbuf_buffer_free(buffer);
  throw;
}

std::mutex type_lock;

/// What gfortran passes with a class(*) argument, to say what type it has.
struct gfortran_type {
  int hash;
  std::size_t size;
  const gfortran_type* extends;
  const void* initial_value;
  void (*copy)(const void* from, void* to);
  void (*finalize)();
  void (*deallocate)();
};
constexpr const void* null_address = nullptr;
void copy_address(const void* from, void* to) { std::memcpy(to, from, sizeof(void*)); }

}  // namespace

extern "C" {

// gfortran 16 refers to this wherever a c_ptr is passed as class(*), as to set_argument, and defines it nowhere.
[[gnu::weak]] gfortran_type c_ptr_type asm("____iso_c_binding_MOD___vtab___iso_c_binding_C_ptr") = {
    0, sizeof(void*), nullptr, &null_address, copy_address, nullptr, nullptr};

void hipbuf_f_lock_types() { type_lock.lock(); }
void hipbuf_f_unlock_types() { type_lock.unlock(); }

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

// These two describe a Fortran variable. Its lower bounds and room are left unset.

int hipbuf_f_describe(descriptor given, const std::size_t* /*bits*/, array* result) {
  return describe(*result, [&](call_site where) { return read_standard(result->view, *given, where); });
}

// NOLINTNEXTLINE(readability-identifier-naming): gfortran's name for a procedure without bind(c)
int hipbuf_f_describe_(const gnu_descriptor* given, const std::size_t* bits, array* result) {
  return describe(*result, [&](call_site where) { return read_gnu(result->view, *given, *bits / CHAR_BIT, where); });
}

int hipbuf_f_allocate(array* self, descriptor shape, descriptor lower, int type, std::size_t element, int memory,
                      std::uint64_t stream, std::uint64_t pool, const char* name, const void* scope, bool replaces) {
  return status_for(name != nullptr ? name : self->name, [&](call_site where) {
    if (!replaces) require_no_owner(*self, where);
    const integers extents = integers_of(shape, "shape", where), bounds = integers_of(lower, "lower", where);
    // Twice, since a failure must leave `self` as it is, and that is quicker than a copy of an array.
    const auto lay_out = [&](array& a) {
      start_view(a.view, nullptr, element, 0);
      a.room = set_shape(a, extents, bounds, where);
    };
    array trial;
    lay_out(trial);
    const char* const label = name != nullptr ? c::lasting_text(name) : replaces ? self->name : nullptr;
    const hipbuf_stream s{stream};
    const hipbuf_pool p{pool};
    hipbuf_buffer_options options{{}, stream != absent ? &s : nullptr, pool != absent ? &p : nullptr, label};
    std::memcpy(&options.memory, &memory, sizeof memory);
    hipbuf_buffer buffer{};
    call(where, hipbuf_buffer_allocate, count_of(trial.view), element, &options, &buffer);
    if (scope != nullptr) leave_to_scope(scope, buffer);
    if (replaces && self->holds == owned && is_live(*self)) call(where, hipbuf_buffer_free, self->view.buffer);
    lay_out(*self);
    self->view.buffer = buffer;
    self->name = label;
    self->type = type;
    self->holds = owned;
  });
}

int hipbuf_f_free(array* self) {
  return status_for(self->name, [&](call_site where) {
    if (in_use(*self, where).holds == owned) call(where, hipbuf_buffer_free, self->view.buffer);
    self->holds = nothing;
    self->view.rank = 0;
  });
}

void hipbuf_f_end_scope(const void* scope) {
  std::unique_lock lock(the_scopes().lock);
  const auto entry = the_scopes().buffers.extract(scope);
  lock.unlock();
  if (entry) std::for_each(entry.mapped().begin(), entry.mapped().end(), hipbuf_buffer_free);
}

/// Takes `other` as it is, or with a `shape` only its type, for the memory at `address`.
int hipbuf_f_wrap(array* self, const array* other, void* address, descriptor shape, descriptor lower, bool pins,
                  const char* name) {
  return status_for(name, [&](call_site where) {
    require_no_owner(*self, where);
    array fresh = in_use(*other, where);
    if (shape != nullptr) start_view(fresh.view, address, other->view.element, 0);
    if (shape != nullptr) set_shape(fresh, integers_of(shape, "shape", where), {}, where);
    set_lower(fresh, integers_of(lower, "lower", where), where);
    fresh.room = bytes_of(fresh.view, where);
    fresh.name = name != nullptr ? c::lasting_text(name) : nullptr;
    fresh.holds = pins ? owned : borrowed;
    std::byte* const start = address_of(fresh, where);
    if (pins) {
      require_room(fresh, 0, fresh.room, where);
      start_view(fresh.view, nullptr, fresh.view.element, fresh.view.rank);
      call(where, hipbuf_buffer_pin, start, fresh.room / fresh.view.element, fresh.view.element, fresh.name,
           &fresh.view.buffer);
    } else if (fresh.room != 0) {
      hipbuf_memory memory{};
      int device = 0;
      call(where, hipbuf_identify, start, &memory, &device);
      if (memory == HIPBUF_PAGEABLE)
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
    address_of(shaped, where);
    if (mold != nullptr) shaped.type = in_use(*mold, where).type, shaped.view.element = mold->view.element;
    const std::size_t bytes =
        set_shape(shaped, integers_of(shape, "shape", where), integers_of(lower, "lower", where), where);
    const std::size_t skipped = integers_of(offset, "offset", where).count_or(0, "offset", where);
    require_room(*self, skipped, bytes, where);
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

int hipbuf_f_copy(const array* self, const array* other, bool to_self, descriptor first, descriptor last,
                  descriptor section, descriptor offset, std::uint64_t stream, bool async) {
  return status_for(self->name != nullptr ? self->name : other->name, [&](call_site where) {
    hipbuf_view part;
    const bool whole = first == nullptr && last == nullptr && section == nullptr;
    const hipbuf_view* mine = whole ? &in_use(*self, where).view : &part_of(*self, first, last, section, part, where);
    in_use(*other, where);
    if (self->type == untyped && whole) {
      mine = &(part = bytes_like(*self, integers_of(offset, "offset", where).count_or(0, "offset", where), other->view,
                                 where));
    } else {
      if (offset != nullptr)
        fail<usage_error>(where, "offset is for the whole of an untyped array; use first and last");
      require_type(*self, other->type, other->view.element, where);
    }
    in_order(stream, async, where, hipbuf_copy, hipbuf_copy_async, to_self ? &other->view : mine,
             to_self ? mine : &other->view);
  });
}

int hipbuf_f_fill(const array* self, const array* value, descriptor first, descriptor last, descriptor section,
                  std::uint64_t stream, bool async) {
  return status_for(self->name, [&](call_site where) {
    hipbuf_view part;
    const hipbuf_view& target = part_of(*self, first, last, section, part, where);
    if (value->view.rank != 0 || value->view.address == nullptr)
      fail<usage_error>(where, "the value to fill with must be a scalar");
    require_type(*self, value->type, value->view.element, where);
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

/// `mold` has the pointer's type.
int hipbuf_f_point(const array* self, const array* mold, CFI_cdesc_t* pointer) {
  return status_for(self->name, [&](call_site where) {
    static std::max_align_t target_of_empty;
    std::byte* const start = address_of(*self, where);
    const hipbuf_view& v = self->view;
    require_type(*self, mold->type, mold->view.element, where);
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
#define HIPBUF_POINT(suffix)                                                          \
  int hipbuf_f_point_##suffix(const array* self, const array* mold, CFI_cdesc_t* p) { \
    return hipbuf_f_point(self, mold, p);                                             \
  }
HIPBUF_POINT(r4)
HIPBUF_POINT(r8)
HIPBUF_POINT(c4)
HIPBUF_POINT(c8)
HIPBUF_POINT(i1)
HIPBUF_POINT(i2)
HIPBUF_POINT(i4)
HIPBUF_POINT(i8)
HIPBUF_POINT(l1)
#undef HIPBUF_POINT

/// The first call makes the batch, from whichever thread.
int hipbuf_f_batch_add(hipbuf_batch* batch, const array* from, const array* to) {
  return status_for(to->name != nullptr ? to->name : from->name, [&](call_site where) {
    require_type(in_use(*from, where), in_use(*to, where).type, to->view.element, where);
    static std::mutex lock;
    const std::lock_guard hold(lock);
    if (batch->id == 0) call(where, hipbuf_batch_create, batch);
    call(where, hipbuf_batch_add, *batch, &from->view, &to->view);
  });
}

int hipbuf_f_batch_copy(hipbuf_batch batch, std::uint64_t stream, bool async) {
  return status_for(nullptr, [&](call_site where) {
    in_order(stream, async, where, hipbuf_batch_copy, hipbuf_batch_copy_async, batch);
  });
}

int hipbuf_f_set_argument(hipbuf_kernel kernel, int index, const array* value, bool is_memory) {
  return status_for(value->name, [&](call_site where) {
    const hipbuf_view& v = in_use(*value, where).view;
    const hipbuf_type type = value->type == integer_type ? HIPBUF_SIGNED
                             : value->type == real_type  ? HIPBUF_FLOATING
                                                         : HIPBUF_BYTES;
    is_memory || v.rank != 0 ? call(where, hipbuf_kernel_set_memory, kernel, index, type, &v)
                             : call(where, hipbuf_kernel_set_value, kernel, index, type, v.address, v.element);
  });
}
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
