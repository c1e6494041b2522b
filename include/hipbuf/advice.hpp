/// @file
/// Moving managed memory ahead of its use, and saying how it will be used. These are hints, which change no value.
#pragma once

#include <hipbuf/detail/memory/tracking.hpp>
#include <hipbuf/managed_buffer.hpp>

namespace hipbuf::inline HIPBUF_RELEASE {

/// How managed memory will be used. Each `unset_` undoes the one before it.
enum class advice : unsigned char {
  read_mostly,               ///< Each processor that reads it may keep a copy.
  unset_read_mostly,         ///< There is one copy again.
  preferred_location,        ///< It should stay on the given device, or on the host.
  unset_preferred_location,  ///< It goes wherever it is used.
  accessed_by,               ///< The given device, or the host, should reach it wherever it is.
  unset_accessed_by,         ///< That processor may have to fault for it.
  coarse_grain,              ///< On AMD, it need be coherent only between kernels. Elsewhere this does nothing.
  unset_coarse_grain,        ///< It is coherent during kernels too.
};

namespace detail {

/// Finds managed memory, and gives whether the device `target`, or with -1 the memory's own, takes hints.
inline bool locate_managed(access& a, const char* name, int target, call_site where) {
  if (!locate_by_tag(a, name, where)) locate_by_address(a, name, -1, where);
  if (a.kind != memory_kind::managed)
    fail<usage_error>(where, "%s takes managed memory, and %p is not", name, static_cast<void*>(a.memory.data));
  if (a.device < 0) a.device = current_device(where);
  return device_attribute(hipDeviceAttributeConcurrentManagedAccess, target >= 0 ? target : a.device, where) != 0;
}

inline void prefetch(const section& memory, int target, const stream_info& s, call_site where) {
  access a{memory};
  const bool possible = locate_managed(a, "prefetch_async", target >= 0 ? target : s.device, where);
  const device_scope scope(s.device, where);
  require_uncaptured(s, "prefetch_async", where);
  if (!possible) return;
  if (a.record != nullptr) note_user(*a.record, s, where);
  const relaxed_capture relaxed(where);
  check_call(hipMemPrefetchAsync(memory.begin(), magnitude(memory.end() - memory.begin()),
                                 target >= 0 ? target : hipCpuDeviceId, s.native),
             "hipMemPrefetchAsync", where);
}

inline constexpr int own_device = -2;

inline void give_advice(const section& memory, advice what, int target, call_site where) {
  constexpr hipMemoryAdvise native[] = {
      hipMemAdviseSetReadMostly,          hipMemAdviseUnsetReadMostly, hipMemAdviseSetPreferredLocation,
      hipMemAdviseUnsetPreferredLocation, hipMemAdviseSetAccessedBy,   hipMemAdviseUnsetAccessedBy,
#ifndef __HIP_PLATFORM_NVIDIA__
      hipMemAdviseSetCoarseGrain,         hipMemAdviseUnsetCoarseGrain
#endif
  };
  if (what > advice::unset_coarse_grain) fail<usage_error>(where, "%d is no kind of advice", static_cast<int>(what));
  access a{memory};
  const auto index = static_cast<std::size_t>(what);
  if (!locate_managed(a, "advise", target, where) || index >= std::size(native)) return;
  const device_scope scope(a.device, where);
  const relaxed_capture relaxed(where);
  const int about = target == own_device ? a.device : target >= 0 ? target : hipCpuDeviceId;
  const hipError_t status =
      hipMemAdvise(memory.begin(), magnitude(memory.end() - memory.begin()), native[index], about);
  if (!is_refused_by_capture(status)) return check_call(status, "hipMemAdvise", where);
  if (what >= advice::coarse_grain)
    fail<usage_error>(where, "this runtime cannot change the grain of memory while a stream is being captured");
}

}  // namespace detail

/// Queues the move of a managed owner, span, view or range to a device. Where that cannot move pages ahead of their
/// use, it does nothing.
/// @throws usage_error if the memory is not managed, or `s` is empty or being captured.
/// @throws hazard_error if the view is stale, and hip_error if the runtime fails.
template <detail::operand Memory>
void prefetch_async(Memory&& memory, device to, const stream_ref& s, call_site where = call_site::here()) {
  detail::require_open(info_of(s), where);
  if (const auto v = detail::view_of(memory); !v.empty())
    detail::prefetch(detail::section_of(v), to.id(), info_of(s), where);
}

/// The same to the host.
template <detail::operand Memory>
void prefetch_to_host_async(Memory&& memory, const stream_ref& s, call_site where = call_site::here()) {
  detail::require_open(info_of(s), where);
  if (const auto v = detail::view_of(memory); !v.empty())
    detail::prefetch(detail::section_of(v), -1, info_of(s), where);
}

/// Gives advice on managed memory, about that device. It holds for whole pages, and in a pool outlasts the buffer.
/// From ROCm 7.0 the runtime takes none while a stream is being captured. A hint is then dropped.
/// @throws usage_error then for a change of grain, and what `prefetch_async` throws.
template <detail::operand Memory>
void advise(Memory&& memory, advice what, device about, call_site where = call_site::here()) {
  if (const auto v = detail::view_of(memory); !v.empty())
    detail::give_advice(detail::section_of(v), what, about.id(), where);
}

/// The same about the device that the memory was made on.
template <detail::operand Memory>
void advise(Memory&& memory, advice what, call_site where = call_site::here()) {
  if (const auto v = detail::view_of(memory); !v.empty())
    detail::give_advice(detail::section_of(v), what, detail::own_device, where);
}

/// The same about the host.
template <detail::operand Memory>
void advise_for_host(Memory&& memory, advice what, call_site where = call_site::here()) {
  if (const auto v = detail::view_of(memory); !v.empty()) detail::give_advice(detail::section_of(v), what, -1, where);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
