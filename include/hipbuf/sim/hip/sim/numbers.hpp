// The functions on numbers that HIP adds to <math.h>. Kernels compiled at run time get a copy of this text.
#ifndef HIPBUF_SIM_NUMBERS_HPP
#define HIPBUF_SIM_NUMBERS_HPP

// These are templates, so that std::min, a program's own functions and the rsqrt of a new C library come first.
// As on a GPU, min and max prefer a number to a NaN.
template <class A, class B, class Result = decltype(A() * B())>
constexpr Result(min)(A a, B b) {
  return Result(b) < Result(a) || __builtin_isnan(double(a)) ? Result(b) : Result(a);
}

template <class A, class B, class Result = decltype(A() * B())>
constexpr Result(max)(A a, B b) {
  return Result(a) < Result(b) || __builtin_isnan(double(a)) ? Result(b) : Result(a);
}

template <class = void>
float rsqrtf(float x) {
  return 1 / __builtin_sqrtf(x);
}

template <class = void>
float rsqrt(float x) {
  return rsqrtf(x);
}

template <class T, class = decltype(double(T()))>
double rsqrt(T x) {
  return 1 / __builtin_sqrt(double(x));
}

// NOLINTBEGIN(bugprone-reserved-identifier): the names are HIP's
// glibc declares these too, in this form, and does not export them.
extern "C" {
inline float __expf(float x) noexcept { return __builtin_expf(x); }
inline float __logf(float x) noexcept { return __builtin_logf(x); }
inline float __sinf(float x) noexcept { return __builtin_sinf(x); }
inline float __cosf(float x) noexcept { return __builtin_cosf(x); }
inline float __powf(float x, float y) noexcept { return __builtin_powf(x, y); }
}

inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }

#define HIPBUF_SIM_REINTERPRET(name, From, To)       \
  inline To name(From value) {                       \
    To result;                                       \
    __builtin_memcpy(&result, &value, sizeof value); \
    return result;                                   \
  }
HIPBUF_SIM_REINTERPRET(__float_as_int, float, int)
HIPBUF_SIM_REINTERPRET(__int_as_float, int, float)
HIPBUF_SIM_REINTERPRET(__float_as_uint, float, unsigned)
HIPBUF_SIM_REINTERPRET(__uint_as_float, unsigned, float)
HIPBUF_SIM_REINTERPRET(__double_as_longlong, double, long long)
HIPBUF_SIM_REINTERPRET(__longlong_as_double, long long, double)
#undef HIPBUF_SIM_REINTERPRET
// NOLINTEND(bugprone-reserved-identifier)

#endif
