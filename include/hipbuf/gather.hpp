/// @file
/// Moving elements by a list of indices: `gather`, `scatter` and their `_async` forms.
#pragma once

#include <hipbuf/copy.hpp>
#include <hipbuf/detail/batch/api.hpp>
#include <type_traits>

namespace hipbuf::inline HIPBUF_RELEASE {

namespace detail {

// These are function objects, or lookup would find Thrust's for buffers of its types.
template <bool Scatters, bool Wait>
struct by_index_function {
  template <operand From, operand Indices, operand To>
  void operator()(From&& source, Indices&& indices, To&& destination, const stream_ref& s,
                  call_site where = call_site::here()) const {
    require_open(info_of(s), where);
    run(source, indices, std::forward<To>(destination), &info_of(s), where);
  }

  template <operand From, operand Indices, operand To>
    requires Wait
  void operator()(From&& source, Indices&& indices, To&& destination, call_site where = call_site::here()) const {
    run(source, indices, std::forward<To>(destination), nullptr, where);
  }

 private:
  template <class From, class Indices, class To>
  static void run(From& source, Indices& indices, To&& destination, const stream_info* s, call_site where) {
    using element = typename view_type_of<To>::value_type;
    using index = typename view_type_of<Indices>::value_type;
    static_assert(is_span<view_type_of<From>> && is_span<view_type_of<Indices>> && is_span<view_type_of<To>>,
                  "hipbuf: gather and scatter take contiguous memory: owners, spans or ranges");
    static_assert(std::is_same_v<typename view_type_of<From>::value_type, element>,
                  "hipbuf: the source and the destination have different element types");
    static_assert(is_device_typed<view_type_of<Indices>>, "hipbuf: the indices must be the device's; copy them over");
    static_assert(std::is_integral_v<index> && integer<index> && sizeof(index) <= 8,
                  "hipbuf: the indices must be integers");
    if constexpr (check_destination<To>()) {
      const section from = section_of(view_of(source));
      const section to = section_of(view_of(destination));
      const char* const name = Scatters ? (Wait ? "scatter" : "scatter_async") : (Wait ? "gather" : "gather_async");
      copy_by_index({Scatters ? to : from, section_of(view_of(indices)), Scatters ? from : to, sizeof(element),
                     sizeof(index), std::is_signed_v<index>, Scatters},
                    {name, s, Wait, where, purpose::other});
    }
  }
};

}  // namespace detail

/// `gather(values, indices, packed [, stream])` sets `packed[i] = values[indices[i]]` for every index, and waits. It is
/// ordered as `copy` is. The indices are the device's, of any integer type; the other two may also be pinned.
/// @throws bounds_error if `packed` is too short or overlaps the others, or afterwards if an index is out of range.
/// Nothing is read or written for such an index, and all the others are followed.
/// @throws usage_error if the device does not reach the memory, and what `copy` throws.
inline constexpr detail::by_index_function<false, true> gather{};

/// `gather_async(values, indices, packed, stream)` queues that. A bad index is thrown by the stream's next wait, and
/// until then later ones are skipped without a report. For this the foreign streams of a device count as one, and a
/// graph reports to the stream of its last launch. Without the library's kernels the host waits, and reads the indices.
inline constexpr detail::by_index_function<false, false> gather_async{};

/// `scatter(packed, indices, values [, stream])` sets `values[indices[i]] = packed[i]`, and is otherwise as `gather`.
/// Where an index repeats, the element gets one of its sources, whole.
inline constexpr detail::by_index_function<true, true> scatter{};

/// `scatter_async(packed, indices, values, stream)` queues that.
inline constexpr detail::by_index_function<true, false> scatter_async{};

}  // namespace hipbuf::inline HIPBUF_RELEASE
