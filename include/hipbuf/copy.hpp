/// @file
/// Copies and fills, between and over any of: owners, spans, views and contiguous host ranges.
#pragma once

#include <concepts>
#include <hipbuf/detail/copy/fill_value.hpp>
#include <hipbuf/detail/copy/reader.hpp>
#include <hipbuf/detail/copy/transfer.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/view.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

class copy_batch;

namespace detail {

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

  template <std::same_as<copy_batch> Batch>
  void operator()(const Batch& batch, const stream_ref& s, call_site where = call_site::here()) const {
    run_copies(batch, {Wait ? "copy" : "copy_async", &info_of(s), Wait, where});
  }

  template <std::same_as<copy_batch> Batch>
    requires Wait
  void operator()(const Batch& batch, call_site where = call_site::here()) const {
    run_copies(batch, {"copy", nullptr, true, where});
  }
};

template <bool Wait>
struct fill_function {
  static constexpr const char* name = Wait ? "fill" : "fill_async";

  template <operand To>
  void operator()(To&& destination, const value_for<To>& value, const stream_ref& s,
                  call_site where = call_site::here()) const {
    fill_operand(std::forward<To>(destination), value, {name, &info_of(s), Wait, where});
  }

  template <operand To>
    requires Wait
  void operator()(To&& destination, const value_for<To>& value, call_site where = call_site::here()) const {
    fill_operand(std::forward<To>(destination), value, {name, nullptr, true, where});
  }

  template <operand To, fraction_for<To> Value, class... Rest>
  void operator()(To&& /*destination*/, const Value& /*value*/, const Rest&... /*rest*/) const {
    static_assert(sizeof(Value) == 0, "hipbuf: a floating-point value cannot fill integers; round it, or cast it");
  }

  template <operand To, number_for<To> Value>
  void operator()(To&& destination, const Value& value, const stream_ref& s,
                  call_site where = call_site::here()) const {
    (*this)(std::forward<To>(destination), checked_element<value_for<To>>(value, name, where), s, where);
  }

  template <operand To, number_for<To> Value>
    requires Wait
  void operator()(To&& destination, const Value& value, call_site where = call_site::here()) const {
    (*this)(std::forward<To>(destination), checked_element<value_for<To>>(value, name, where), where);
  }
};

}  // namespace detail

/// `copy(source, destination)` and `copy(source, destination, stream)` copy and wait.
///
/// Between owners, spans and ranges, all of the source is copied to the start of the destination. Where either is a
/// view, the extents must be equal. Given a stream, the copy runs on it and waits for it alone. Given none, it comes
/// after all work on the device's ordinary streams, and after the library's work on the same buffers on any stream.
/// A copy_batch may take the place of both sides.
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
/// @throws bounds_error also if the elements are integers and the value does not fit; -1 sets all their bits.
inline constexpr detail::fill_function<true> fill{};

/// `fill_async(destination, value, stream)` queues a fill. It waits only if the destination is pageable.
inline constexpr detail::fill_function<false> fill_async{};

/// Whether the program holds the library's kernels, which every device-compiled file that includes this header
/// brings, as does the CMake target `hipbuf::kernels`. Without them, fills and strided copies are slower.
[[nodiscard]] inline bool has_kernels() { return detail::kernel_tables != nullptr; }

}  // namespace hipbuf::inline HIPBUF_RELEASE
