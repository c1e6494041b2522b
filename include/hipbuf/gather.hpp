/// @file
/// Moving elements by a list of indices: `gather`, `scatter`, `scatter_add` and their `_async` forms.
#pragma once

#include <hipbuf/copy.hpp>
#include <hipbuf/detail/batch/api.hpp>
#include <type_traits>

namespace hipbuf::inline HIPBUF_RELEASE {

namespace detail {

// These are function objects, or lookup would find Thrust's for buffers of its types.
template <bool Scatters, bool Wait, bool Adds = false>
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
    constexpr number_type adds = Adds ? number_type_of<element>() : number_type{};
    static_assert(!Adds || adds.bytes >= 4,
                  "hipbuf: scatter_add takes floats, doubles, complex numbers, and integers of 4 or 8 bytes");
    if constexpr (check_destination<To>()) {
      const section from = section_of(view_of(source));
      const section to = section_of(view_of(destination));
      copy_by_index({Scatters ? to : from, section_of(view_of(indices)), Scatters ? from : to, sizeof(element),
                     sizeof(index), std::is_signed_v<index>, Scatters, adds},
                    {name_of_indexed_copy(Scatters, Adds, Wait), s, Wait, where, purpose::other});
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

/// `scatter_add(packed, indices, values [, stream])` does `values[indices[i]] += packed[i]`, for repeated indices too,
/// and is otherwise as `scatter`. The elements are floats, doubles, complex numbers, or integers of 4 or 8 bytes, and
/// the values are not pinned. The terms of a sum come in no set order, so its rounding may differ from run to run.
inline constexpr detail::by_index_function<true, true, true> scatter_add{};

/// `scatter_add_async(packed, indices, values, stream)` queues that.
inline constexpr detail::by_index_function<true, false, true> scatter_add_async{};

}  // namespace hipbuf::inline HIPBUF_RELEASE
