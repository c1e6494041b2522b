// Brings elements to the host, for `to_host` and `element`. Spans and views, which come before any copy, find these
// functions by their arguments' namespace.
#pragma once

#include <bit>
#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/copy/transfer.hpp>
#include <hipbuf/stream_ref.hpp>
#include <new>
#include <type_traits>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// `n` elements to be overwritten, even where `T` has no default constructor.
template <class T>
std::vector<T> make_vector(std::size_t n, call_site where) {
  if constexpr (!std::is_move_constructible_v<T> && std::is_default_constructible_v<T>) {
    return std::vector<T>(n);
  } else {
    std::vector<T> result;
    result.reserve(n);
    // Smaller blocks tend to be recycled by malloc, with their pages in place.
    if (n * sizeof(T) >= 32 * mebibyte) fault_in(result.data(), n * sizeof(T), where);
    if constexpr (std::is_default_constructible_v<T>) {
      result.resize(n);
    } else {
      alignas(T) const std::byte zeros[sizeof(T)] = {};
      while (result.size() < n) result.push_back(*std::launder(reinterpret_cast<const T*>(zeros)));
    }
    return result;
  }
}

template <class T, class V>
std::vector<std::remove_cv_t<T>> read_all(const V& from, const stream_ref* s, call_site where) {
  using value = std::remove_cv_t<T>;
  using stored = std::conditional_t<std::is_same_v<value, bool>, unsigned char, value>;  // vector<bool> has no data()
  std::vector<stored> result = make_vector<stored>(from.size(), where);
  auto* const data = reinterpret_cast<value*>(result.data());
  const call_options how{"to_host", s != nullptr ? &info_of(*s) : nullptr, true, where};
  if constexpr (is_view<V>) {
    const auto packed = shape<V::rank()>::packed(order::row_major, shape_of(from).extents, sizeof(T), where);
    transfer(from, host_view<value, V::rank()>(from_parts{}, data, packed, {}), how);
  } else {
    transfer(from, host_span<value>(from_parts{}, data, result.size(), {}), how);
  }
  if constexpr (std::is_same_v<value, stored>) {
    return result;
  } else {
    return {result.begin(), result.end()};
  }
}

template <class T, class Span>
std::remove_cv_t<T> read_one(const Span& from, count i, const stream_ref* s) {
  using value = std::remove_cv_t<T>;
  if (i >= from.size()) fail<bounds_error>(i.where, "there is no element %zu among %zu", i.value, from.size());
  struct alignas(T) room {
    std::byte bytes[sizeof(T)];
  } found{};
  transfer(from.subspan(i, 1), host_span<value>(from_parts{}, reinterpret_cast<value*>(&found), 1, {}),
           {"element", s != nullptr ? &info_of(*s) : nullptr, true, i.where});
  return std::bit_cast<value>(found);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
