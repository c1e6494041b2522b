// The calls of interop/mpi.h.
#include "plans.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {
namespace {

messaging::region region_of(const hipbuf_box* given, call_site where) {
  const hipbuf_box& box = required(given, "a box", where);
  if (box.rank < 1 || box.rank > HIPBUF_MAX_RANK) fail<bounds_error>(where, "a box cannot have %d axes", box.rank);
  messaging::region r{static_cast<std::size_t>(box.rank)};
  std::copy_n(box.first, box.rank, r.first.data());
  std::copy_n(box.extents, box.rank, r.extents.data());
  return r;
}

/// A bad argument is refused inside the collective call, so that the other ranks hear of it.
template <class Describe>
hipbuf_status create(MPI_Comm comm, hipbuf_plan* result, Describe describe) {
  return status_of([&](call_site where) {
    const auto checked = [&] { return required(result, "the result", where), describe(where); };
    const std::uint64_t id = make_plan(comm, checked, where);
    result->id = id;
  });
}

hipbuf_status add(hipbuf_plan id, const hipbuf_field* section, int rank, bool written) {
  return status_of([&](call_site where) {
    const hipbuf_field& f = required(section, "the section", where);
    with_plan(id.id, where,
              [&](messaging::plan& plan) { plan.add(array_of(f.view, f.type, written, where), rank, where); });
  });
}

hipbuf_status step(hipbuf_plan id, int parts, const hipbuf_field* fields, std::size_t count, hipbuf_stream s) {
  return status_of([&](call_site where) {
    take_step(id.id, parts, count, s.id, where, [&](std::size_t i, bool written) {
      const hipbuf_field& f = (&required(fields, "the fields", where))[i];
      return array_of(f.view, f.type, written, where);
    });
  });
}

}  // namespace

extern "C" {

hipbuf_status hipbuf_halo_create(MPI_Comm comm, const hipbuf_box* mine, const hipbuf_halo_options* options,
                                 hipbuf_plan* plan) {
  return create(comm, plan, [&](call_site where) {
    const hipbuf_halo_options& given = required(options, "the options", where);
    messaging::plan_request request{.kind = plan_kind::halo, .box = region_of(mine, where)};
    std::copy_n(given.width, request.box.axes, request.layers.width.data());
    std::copy_n(given.periodic, request.box.axes, request.layers.periodic.data());
    request.layers.corners = given.without_corners == 0;
    return request;
  });
}

hipbuf_status hipbuf_redistribution_create(MPI_Comm comm, const hipbuf_box* before, const hipbuf_box* after,
                                           hipbuf_plan* plan) {
  return create(comm, plan, [&](call_site where) {
    return messaging::plan_request{plan_kind::redistribution, region_of(before, where), region_of(after, where)};
  });
}

hipbuf_status hipbuf_exchange_create(MPI_Comm comm, hipbuf_plan* plan) {
  return create(comm, plan, [](call_site) { return messaging::plan_request{}; });
}

hipbuf_status hipbuf_exchange_send(hipbuf_plan plan, const hipbuf_field* section, int rank) {
  return add(plan, section, rank, false);
}

hipbuf_status hipbuf_exchange_receive(hipbuf_plan plan, const hipbuf_field* section, int rank) {
  return add(plan, section, rank, true);
}

hipbuf_status hipbuf_plan_start(hipbuf_plan plan, const hipbuf_field* fields, size_t count, hipbuf_stream stream) {
  return step(plan, starts, fields, count, stream);
}

hipbuf_status hipbuf_plan_finish(hipbuf_plan plan, hipbuf_stream stream) {
  return step(plan, finishes, nullptr, 0, stream);
}

hipbuf_status hipbuf_plan_run(hipbuf_plan plan, const hipbuf_field* fields, size_t count, hipbuf_stream stream) {
  return step(plan, starts | finishes, fields, count, stream);
}

hipbuf_status hipbuf_halo_sum(hipbuf_plan plan, const hipbuf_field* fields, size_t count, hipbuf_stream stream) {
  return step(plan, starts | finishes | adds, fields, count, stream);
}

hipbuf_status hipbuf_plan_transport(hipbuf_plan plan, const char** text) {
  return give(text, [&](call_site where) {
    constexpr const char* all[] = {"mapped", "device", "pinned", "mapped,device", "mapped,pinned", "none"};
    return *std::ranges::find(all, with_plan(plan.id, where, [](messaging::plan& p) { return p.transport(); }));
  });
}

hipbuf_status hipbuf_plan_destroy(hipbuf_plan plan) {
  return status_of([&](call_site where) { plans::remove(plan.id, where); });
}
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
