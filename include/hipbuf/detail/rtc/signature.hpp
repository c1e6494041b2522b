// Describes types as plain numbers. The host describes its arguments with this, and a run-time compiler, which is
// given a copy of this text, describes a kernel's parameters and leaves the result in the code object.
// It uses no standard header, and keeps to C++11, since a program may ask for that.
#ifndef HIPBUF_DETAIL_RTC_SIGNATURE_HPP
#define HIPBUF_DETAIL_RTC_SIGNATURE_HPP

#include <hipbuf/detail/base/release.hpp>

namespace hipbuf {
inline namespace HIPBUF_RELEASE {

/// @cond
template <class T>
class device_span;
enum class order : unsigned char;
template <class T, decltype(sizeof 0) Rank, order... Fastest>
class device_view;
/// @endcond

namespace detail {
namespace rtc {

enum class kind : unsigned {
  untyped,
  object,
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  pointer,
  span,
  view
};

struct type {
  kind what;
  unsigned size;
  // The rest is for pointers, spans and views.
  kind element;
  unsigned element_size;
  unsigned rank;
  unsigned read_only;
  unsigned unit_axis;  ///< Of a view, counted from 1, or 0 if its type names none.
};

template <class T, bool Enumeration = __is_enum(T)>
struct kind_of {
  static constexpr kind value = kind::object;
};
template <class T>
struct kind_of<T, true> : kind_of<__underlying_type(T)> {};
#ifdef __HIP_PLATFORM_NVIDIA__
// NVRTC bases a plain enumeration on int if its values fit, where the host's compiler prefers unsigned.
template <class T>
  requires requires(T value, void (*takes)(int)) {
    takes(value);
    static_cast<unsigned*>(static_cast<__underlying_type(T)*>(nullptr));
    static_cast<int*>(static_cast<decltype(+value)*>(nullptr));
  }
struct kind_of<T, true> {
  static constexpr kind value = kind::signed_integer;
};
#endif
template <class T>
struct kind_of<T*, false> {
  static constexpr kind value = kind::pointer;
};

#define HIPBUF_DETAIL_KIND(T, which)     \
  template <>                            \
  struct kind_of<T, false> {             \
    static constexpr kind value = which; \
  }
// NOLINTBEGIN(bugprone-macro-parentheses): T is part of a type
#define HIPBUF_DETAIL_INTEGERS(T)                     \
  HIPBUF_DETAIL_KIND(signed T, kind::signed_integer); \
  HIPBUF_DETAIL_KIND(unsigned T, kind::unsigned_integer)
// NOLINTEND(bugprone-macro-parentheses)
HIPBUF_DETAIL_KIND(bool, kind::boolean);
HIPBUF_DETAIL_KIND(float, kind::floating);
HIPBUF_DETAIL_KIND(double, kind::floating);
HIPBUF_DETAIL_KIND(char, '\xff' < 0 ? kind::signed_integer : kind::unsigned_integer);
HIPBUF_DETAIL_KIND(wchar_t, static_cast<wchar_t>(-1) < L'a' ? kind::signed_integer : kind::unsigned_integer);
#ifdef __cpp_char8_t
HIPBUF_DETAIL_KIND(char8_t, kind::unsigned_integer);
#endif
HIPBUF_DETAIL_KIND(char16_t, kind::unsigned_integer);
HIPBUF_DETAIL_KIND(char32_t, kind::unsigned_integer);
HIPBUF_DETAIL_INTEGERS(char);
HIPBUF_DETAIL_INTEGERS(short);
HIPBUF_DETAIL_INTEGERS(int);
HIPBUF_DETAIL_INTEGERS(long);
HIPBUF_DETAIL_INTEGERS(long long);
#undef HIPBUF_DETAIL_INTEGERS
#undef HIPBUF_DETAIL_KIND

template <class T>
struct unqualified {
  using plain = T;
  static constexpr unsigned read_only = 0;
};
template <class T>
struct unqualified<const T> : unqualified<T> {
  static constexpr unsigned read_only = 1;
};
template <class T>
struct unqualified<volatile T> : unqualified<T> {};
template <class T>
struct unqualified<const volatile T> : unqualified<const T> {};
template <class T>
struct unqualified<T* __restrict__> {
  using plain = T*;
  static constexpr unsigned read_only = 0;
};

/// void and incomplete types have no size, and match any element.
template <class T, class = decltype(sizeof 0)>
struct element_of {
  static constexpr kind what = kind::untyped;
  static constexpr unsigned size = 0;
};
template <>
struct element_of<void> {
  static constexpr kind what = kind::untyped;
  static constexpr unsigned size = 0;
};
template <class T>
struct element_of<T, decltype(sizeof(T))> {
  static constexpr kind what = kind_of<T>::value;
  static constexpr unsigned size = sizeof(T);
};

template <kind What, class Whole, class Element, unsigned Rank, unsigned UnitAxis = 0>
struct described {
  using element = element_of<typename unqualified<Element>::plain>;
  static constexpr type get() {
    return {What, sizeof(Whole), element::what, element::size, Rank, unqualified<Element>::read_only, UnitAxis};
  }
};

template <class T>
struct type_of : described<kind_of<T>::value, T, void, 0> {};
template <class T>
struct type_of<T*> : described<kind::pointer, void*, T, 0> {};
template <class T>
struct type_of<T* __restrict__> : type_of<T*> {};
/// A reference is passed as a pointer.
template <class T>
struct type_of<T&> : type_of<T*> {};
template <>
struct type_of<decltype(nullptr)> : type_of<void*> {};
template <class T>
struct type_of<device_span<T>> : described<kind::span, device_span<T>, T, 0> {};
template <class T, decltype(sizeof 0) Rank>
struct type_of<device_view<T, Rank>> : described<kind::view, device_view<T, Rank>, T, Rank> {};
template <class T, decltype(sizeof 0) Rank, order Fastest>
struct type_of<device_view<T, Rank, Fastest>>
    : described<kind::view, device_view<T, Rank>, T, Rank, Fastest == order() ? Rank : 1> {};  // row_major is the first

/// The host finds a signature by searching the code object for these two numbers and the kernel's index.
struct signature_head {
  unsigned long long mark[2];
  unsigned index;
  unsigned count;
};

constexpr signature_head head_of(unsigned index, unsigned count) {
  return {{0x9c1f6e04d7b2a853, 0x3e85b1f94a60c72d}, index, count};
}

template <unsigned Count>
struct signature_record {
  signature_head head;
  type parameters[Count + 1];
};

}  // namespace rtc
}  // namespace detail
}  // namespace HIPBUF_RELEASE
}  // namespace hipbuf

// What follows a program's source names only these, since its macros may have taken any shorter word.

template <class Kernel>
struct hipbuf_detail_signature;

template <class... Parameters>
struct hipbuf_detail_signature<void (*)(Parameters...)> {
  static constexpr hipbuf::detail::rtc::signature_record<sizeof...(Parameters)> hipbuf_record(unsigned index) {
    return {hipbuf::detail::rtc::head_of(index, sizeof...(Parameters)),
            {hipbuf::detail::rtc::type_of<typename hipbuf::detail::rtc::unqualified<Parameters>::plain>::get()..., {}}};
  }
};

#ifdef __cpp_noexcept_function_type
template <class... Parameters>
struct hipbuf_detail_signature<void (*)(Parameters...) noexcept> : hipbuf_detail_signature<void (*)(Parameters...)> {};
#endif

/// Of a name's overloads, picks the one that could be a kernel.
template <class... Parameters>
constexpr auto hipbuf_detail_kernel(void (*kernel)(Parameters...)) -> decltype(kernel) {
  return kernel;
}

#endif
