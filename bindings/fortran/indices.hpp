// The lists of indices that gathers and scatters take.
#pragma once

#include <vector>

#include "parts.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran {

/// The indices of gathers and scatters. The same as `index_state` in hipbuf_gathers.F90.
struct index_list {
  array offsets;
  std::int64_t lower;  ///< The index that has the offset 0.
  std::int64_t reach;  ///< One past the highest offset, or -1 for offsets that the host has not seen.
};

/// Gives `self` a new buffer of the integers.
template <class T>
void upload_list(array& self, const std::vector<T>& list, call_site where) {
  const hipbuf_buffer_options options{HIPBUF_DEVICE, nullptr, nullptr, "indices"};
  array fresh;
  start_variable(fresh, nullptr, sizeof(T), 1, integer_type);
  fresh.room = set_shape(fresh, {1, {static_cast<std::int64_t>(list.size())}}, {}, where);
  call(where, hipbuf_buffer_allocate, list.size(), sizeof(T), &options, &fresh.view.buffer);
  try {
    const hipbuf_view from = hipbuf_bytes_at(list.data(), fresh.room),
                      to = hipbuf_bytes_of(fresh.view.buffer, 0, fresh.room);
    call(where, hipbuf_copy, &from, &to, nullptr);
  } catch (const failed&) {
    hipbuf_buffer_free(fresh.view.buffer);
    throw;
  }
  fresh.mark = array_mark;
  fresh.holds = owned;
  self = fresh;
}

/// Keeps a list of the host's on the device, as offsets from the lower `bound`.
inline void create_indices(index_list& self, const array& list, const integers& bound, call_site where) {
  if (is_live(self.offsets)) fail<usage_error>(where, "the indices exist already; destroy them first");
  const hipbuf_view& v = list.view;
  if (list.mark != 0 || list.type != integer_type || v.rank != 1 || v.element > 8 ||
      (v.extents[0] != 0 && memory_at(v.address, where) == HIPBUF_DEVICE)) {
    fail<usage_error>(where, "the indices must be a list of integers on the host; wrap takes the device's");
  }
  require_known_size(list, nullptr, where);
  bound.require_size(1, "lower", where);
  const std::int64_t origin = bound.present() ? bound.values[0] : 1;
  std::vector<std::int64_t> offsets(count_of(v));
  std::int64_t reach = 0;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const auto step = static_cast<std::ptrdiff_t>(i * v.element) * v.strides[0];
    const std::int64_t index = integer_at(static_cast<const std::byte*>(v.address) + step, v.element);
    if (index < origin || __builtin_sub_overflow(index, origin, &offsets[i]) || offsets[i] == INT64_MAX) {
      fail<bounds_error>(where, "index number %zu is %lld, and the lower bound is %lld", i + 1,
                         static_cast<long long>(index), static_cast<long long>(origin));
    }
    reach = std::max(reach, offsets[i] + 1);
  }
  reach > INT32_MAX ? upload_list(self.offsets, offsets, where)
                    : upload_list(self.offsets, std::vector<std::int32_t>(offsets.begin(), offsets.end()), where);
  self.lower = origin;
  self.reach = reach;
}

inline void require_suited(const index_list& indices, const array& values, call_site where) {
  if (indices.offsets.holds == nothing) fail<c::invalid_handle>(where, "the indices have not been created");
  using wide = long long;
  const wide lower = values.view.rank == 1 ? values.lower[0] : 1, size = static_cast<wide>(count_of(values.view));
  if (indices.reach > 0 && lower != indices.lower) {
    fail<usage_error>(where, "the indices were created for the lower bound %lld, and the array has %lld",
                      wide{indices.lower}, lower);
  }
  if (indices.reach > size) {
    fail<bounds_error>(where, "the index %lld is outside the bounds %lld:%lld", lower + (indices.reach - 1), lower,
                       lower + (size - 1));
  }
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::fortran
