// The few type traits and concepts that kernels need. They may be compiled with no standard library.
#pragma once

#include <hipbuf/detail/base/config.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

using size_t = decltype(sizeof 0);
using ptrdiff_t = decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr));

#ifdef HIPBUF_DETAIL_FREESTANDING
using byte = unsigned char;
#else
using byte = std::byte;
#endif

template <class A, class B>
inline constexpr bool same = false;
template <class A>
inline constexpr bool same<A, A> = true;

/// `To` is `From`, or `From` made const.
template <class From, class To>
concept adds_const = same<From, To> || same<const From, To>;

template <class T, class U>
struct like {
  using plain = T;
  using type = U;
};
template <class T, class U>
struct like<const T, U> {
  using plain = T;
  using type = const U;
};

template <class I>
concept integer = !__is_class(I) && !same<I, bool> && requires(I i) { i % i; };

/// In ROCm 5, `threadIdx.x` and its kin are empty objects that convert to an integer, which unary plus gives.
template <class I>
concept coordinate = __is_class(I) && __is_empty(I) && requires(I i) { requires integer<decltype(+i)>; };

template <class I>
concept subscript = integer<I> || coordinate<I>;

/// Selects the constructors that take a view's parts as they are.
struct from_parts {};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
