// What the plans of C and Fortran share.
#pragma once

#include <hipbuf/interop/mpi.h>

#include <hipbuf/detail/mpi/plan.hpp>

#include "../c/checked_view.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {

using messaging::plan_kind;

struct guarded_plan {
  guarded_plan(MPI_Comm comm, function_ref<messaging::plan_request()> describe, call_site where)
      : plan(comm, describe, where) {}

  messaging::plan plan;
  std::mutex lock;
};

inline std::uint64_t make_plan(MPI_Comm comm, function_ref<messaging::plan_request()> describe, call_site where) {
  return plans::make(std::make_shared<guarded_plan>(comm, describe, where));
}

template <class Action>
auto with_plan(std::uint64_t id, call_site where, Action action) {
  const plans::use object = plans::find(id, where);
  auto& guarded = *static_cast<guarded_plan*>(object->plan.get());
  const std::lock_guard lock(guarded.lock);
  return action(guarded.plan);
}

/// It keeps the view's axes of length 1, which a box has too.
inline messaging::array array_of(const hipbuf_view& v, hipbuf_type type, bool written, call_site where) {
  using kind = messaging::element_kind;
  const checked_view checked(&v, "an array", where);
  const kind of = number_type_of(type, v.element).bytes == 0 ? kind::other
                  : type == HIPBUF_SIGNED                    ? kind::signed_integer
                  : type == HIPBUF_UNSIGNED                  ? kind::unsigned_integer
                  : type == HIPBUF_FLOATING                  ? kind::floating
                                                             : kind::complex;
  messaging::array a(checked.memory(), of, written);
  for (int axis = 0; axis < v.rank; ++axis) {
    a.axes = static_cast<std::size_t>(axis) + 1;
    a.extents[a.axes - 1] = static_cast<std::size_t>(v.extents[axis]);
    a.strides[a.axes - 1] = v.extents[axis] != 1 ? v.strides[axis] : 0;
  }
  return a;
}

enum step_parts : int { starts = 1, finishes = 2, adds = 4 };

/// `field(i, written)` gives each of `count` arrays. It is called once the peers can be told of a refusal.
inline void take_step(std::uint64_t id, int parts, std::size_t count, std::uint64_t stream, call_site where,
                      function_ref<messaging::array(std::size_t, bool)> field) {
  with_plan(id, where, [&](messaging::plan& plan) {
    const auto stream_of_call = [&] { return streams::find(stream, where)->ref; };
    const auto list = [&](std::vector<messaging::array>& arrays) {
      const bool is_halo = plan.kind() == plan_kind::halo;
      if ((parts & adds) != 0 && !is_halo) fail<usage_error>(where, "only a halo has a sum");
      if (plan.kind() == plan_kind::exchange && count != 0)
        fail<usage_error>(where, "an exchange takes its sections before its first start, and no fields");
      if (!is_halo && count % 2 != 0)
        fail<usage_error>(where, "a redistribution takes pairs of fields, and was given %zu", count);
      for (std::size_t i = 0; i < count; ++i) arrays.push_back(field(i, is_halo || i % 2 != 0));
      return stream_of_call();
    };
    if ((parts & starts) != 0) plan.start(list, (parts & adds) != 0, where);
    if ((parts & finishes) != 0) plan.finish(stream_of_call, where);
  });
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
