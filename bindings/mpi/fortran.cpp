// The C++ of the module hipbuf_mpi, which declares these functions. It reads no descriptor, so it suits every compiler.
#include "../fortran/calls.hpp"
#include "plans.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {

/// The same as `integer_list` in hipbuf_mpi.f90. The size is -1 for an absent list, and -2 for one that is not of
/// integers.
using integer_list = integers;

namespace {

void require_list(const integer_list& list, int size, const char* what, call_site where) {
  if (list.size == -2) fail<usage_error>(where, "%s must be at most 15 integers", what);
  list.require_size(size, what, where);
}

messaging::region region_of(const integer_list& first, const integer_list& last, call_site where) {
  require_list(first, std::max(first.size, 1), "first", where);
  require_list(last, first.size, "last", where);
  messaging::region box{static_cast<std::size_t>(first.size)};
  for (std::size_t i = 0; i < box.axes; ++i) {
    box.first[i] = first.values[i];
    const __int128_t extent = __int128_t{last.values[i]} - first.values[i] + 1;
    box.extents[i] = static_cast<std::int64_t>(std::clamp<__int128_t>(extent, 0, INT64_MAX));
  }
  return box;
}

/// Dimension i of the array is axis `order(i)` of the box.
messaging::array array_of(const array& a, const integer_list& order, bool written, call_site where) {
  hipbuf_view v = in_use(a, where).view;
  require_list(order, v.rank, "order", where);
  for (int i = 0; i < order.size; ++i) {
    const std::int64_t axis = order.values[i] - 1;
    if (axis < 0 || axis >= v.rank || std::count(order.values, order.values + i, axis + 1) != 0)
      fail<bounds_error>(where, "order must name each axis from 1 to %d once", v.rank);
    v.extents[axis] = a.view.extents[i];
    v.strides[axis] = a.view.strides[i];
  }
  return c::array_of(v, type_of_number(a.type), written, where);
}

template <class Describe>
int create(std::uint64_t& id, MPI_Fint comm, Describe describe) {
  return status_for(nullptr, [&](call_site where) {
    const auto checked = [&] {
      if (c::exists(id)) fail<usage_error>(where, "the plan exists already; destroy it first");
      messaging::plan_request request = describe(where);
      request.fastest = order::column_major;
      return request;
    };
    messaging::require_running_mpi(where);
    id = c::make_plan(MPI_Comm_f2c(comm), checked, where);
  });
}

}  // namespace

extern "C" {

int hipbuf_f_create_halo(std::uint64_t* id, MPI_Fint comm, const integer_list* first, const integer_list* last,
                         const integer_list* width, const integer_list* periodic, bool corners) {
  return create(*id, comm, [&](call_site where) {
    messaging::plan_request request{.kind = c::plan_kind::halo, .box = region_of(*first, *last, where)};
    require_list(*width, width->size == 1 ? 1 : first->size, "width", where);
    require_list(*periodic, first->size, "periodic", where);
    for (std::size_t i = 0; i < request.box.axes; ++i) {
      request.layers.width[i] = width->present() ? width->values[width->size == 1 ? 0 : i] : 1;
      request.layers.periodic[i] = periodic->present() && periodic->values[i] != 0;
    }
    request.layers.corners = corners;
    return request;
  });
}

int hipbuf_f_create_redistribution(std::uint64_t* id, MPI_Fint comm, const integer_list* bounds) {
  return create(*id, comm, [&](call_site where) {
    return messaging::plan_request{c::plan_kind::redistribution, region_of(bounds[0], bounds[1], where),
                                   region_of(bounds[2], bounds[3], where)};
  });
}

int hipbuf_f_create_exchange(std::uint64_t* id, MPI_Fint comm) {
  return create(*id, comm, [](call_site) { return messaging::plan_request{}; });
}

int hipbuf_f_add_section(std::uint64_t id, const array* section, int rank, bool written) {
  return status_for(section->name, [&](call_site where) {
    c::with_plan(id, where,
                 [&](messaging::plan& plan) { plan.add(array_of(*section, {}, written, where), rank, where); });
  });
}

/// `orders` has those of the arrays at even and at odd places.
int hipbuf_f_step(std::uint64_t id, int parts, const array* arrays, int count, const integer_list* orders,
                  std::uint64_t stream) {
  return status_for(nullptr, [&](call_site where) {
    c::take_step(id, parts, static_cast<std::size_t>(count), stream, where,
                 [&](std::size_t i, bool written) { return array_of(arrays[i], orders[i % 2], written, where); });
  });
}
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
