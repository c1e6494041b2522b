/// @file
/// Copies and fills, between and over any of: owners, spans, views and contiguous host ranges.
#pragma once

#include <hipbuf/detail/section_copy.hpp>
#include <hipbuf/detail/transfer.hpp>
#include <hipbuf/stream.hpp>

namespace hipbuf {

namespace detail {

template <class From, class To>
struct strided_transfer {
  template <class F = From>
  static void copy(const F& source, const To& destination, const manner& how) {
    const auto from = as_view(source);
    const auto to = as_view(destination);
    bool equal = from.empty() == to.empty();
    for (size_t i = 0; i != to.rank(); ++i) equal = equal && shape_of(from).extents[i] == shape_of(to).extents[i];
    if (!equal) refuse_extents(section_of(from), section_of(to), how);
    if (!to.empty()) copy_section(section_of(from), section_of(to), how);
  }

  static void fill(const To& to, const void* value, const manner& how) { fill_section(section_of(to), value, how); }
};

template <class To>
using value_for = typename view_type_of<To>::value_type;

// These are function objects, or lookup would find std::copy for buffers of std::complex.
template <bool Wait>
struct copy_function {
  template <operand From, operand To>
  void operator()(From&& source, To&& destination, const stream_ref& s, call_site where = call_site::here()) const {
    transfer(source, std::forward<To>(destination), {Wait ? "copy" : "copy_async", &info_of(s), Wait, where});
  }

  template <operand From, operand To>
    requires Wait
  void operator()(From&& source, To&& destination, call_site where = call_site::here()) const {
    transfer(source, std::forward<To>(destination), {"copy", nullptr, true, where});
  }
};

template <bool Wait>
struct fill_function {
  template <operand To>
  void operator()(To&& destination, const value_for<To>& value, const stream_ref& s,
                  call_site where = call_site::here()) const {
    spread(std::forward<To>(destination), value, {Wait ? "fill" : "fill_async", &info_of(s), Wait, where});
  }

  template <operand To>
    requires Wait
  void operator()(To&& destination, const value_for<To>& value, call_site where = call_site::here()) const {
    spread(std::forward<To>(destination), value, {"fill", nullptr, true, where});
  }
};

}  // namespace detail

/// `copy(source, destination)` and `copy(source, destination, stream)` copy and wait.
///
/// Between owners, spans and ranges, all of the source is copied to the start of the destination. Where either is a
/// view, the extents must be equal. Given a stream, the copy runs on it and waits for it alone. Given none, it comes
/// after all work on the device's ordinary streams, and after the library's work on the same buffers on any stream.
/// @throws bounds_error if the source does not fit, the two overlap, or the destination repeats elements.
/// @throws usage_error if memory is not where its type says, or the stream is empty or being captured.
/// @throws hazard_error if a view's owner is gone.
/// @throws hip_error if the runtime fails.
inline constexpr detail::copy_function<true> copy{};

/// `copy_async(source, destination, stream)` queues a copy. With pageable memory on either side it waits as `copy`
/// does, so that memory is not touched after the call. It throws what `copy` throws.
inline constexpr detail::copy_function<false> copy_async{};

/// `fill(destination, value)` and `fill(destination, value, stream)` set every element and wait.
/// They are ordered as `copy` is, and throw what it throws.
inline constexpr detail::fill_function<true> fill{};

/// `fill_async(destination, value, stream)` queues a fill. It waits only if the destination is pageable.
inline constexpr detail::fill_function<false> fill_async{};

/// Whether the program holds the library's kernels, which every device-compiled file that includes this header
/// brings, as does the CMake target `hipbuf::kernels`. Without them, fills and strided copies are slower.
[[nodiscard]] inline bool has_kernels() { return detail::library_kernels() != nullptr; }

}  // namespace hipbuf
