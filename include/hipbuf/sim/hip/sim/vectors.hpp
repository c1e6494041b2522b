// float4 and its kin, with HIP's sizes and alignments. Kernels compiled at run time get a copy of this text.
#ifndef HIPBUF_SIM_VECTORS_HPP
#define HIPBUF_SIM_VECTORS_HPP

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): the names are HIP's
template <class T, unsigned Rank>
struct HIP_vector_type;

template <class T>
struct HIP_vector_type<T, 1> {
  using value_type = T;
  T x;
  template <class Combine>
  HIP_vector_type with(const HIP_vector_type& b, Combine f) const {
    return {f(x, b.x)};
  }
};

template <class T>
struct alignas(2 * sizeof(T)) HIP_vector_type<T, 2> {
  using value_type = T;
  T x, y;
  template <class Combine>
  HIP_vector_type with(const HIP_vector_type& b, Combine f) const {
    return {f(x, b.x), f(y, b.y)};
  }
};

template <class T>
struct HIP_vector_type<T, 3> {
  using value_type = T;
  T x, y, z;
  template <class Combine>
  HIP_vector_type with(const HIP_vector_type& b, Combine f) const {
    return {f(x, b.x), f(y, b.y), f(z, b.z)};
  }
};

template <class T>
struct alignas(4 * sizeof(T)) HIP_vector_type<T, 4> {
  using value_type = T;
  T x, y, z, w;
  template <class Combine>
  HIP_vector_type with(const HIP_vector_type& b, Combine f) const {
    return {f(x, b.x), f(y, b.y), f(z, b.z), f(w, b.w)};
  }
};

// AMD's have arithmetic. These are templates, so the operators that a program defines for NVIDIA come first.
#define HIPBUF_SIM_OPERATOR(op)                                                                                \
  template <class T, unsigned Rank>                                                                            \
  HIP_vector_type<T, Rank> operator op(const HIP_vector_type<T, Rank>& a, const HIP_vector_type<T, Rank>& b) { \
    return a.with(b, [](T p, T q) { return static_cast<T>(p op q); });                                         \
  }                                                                                                            \
  template <class T, unsigned Rank>                                                                            \
  HIP_vector_type<T, Rank> operator op(const HIP_vector_type<T, Rank>& a,                                      \
                                       typename HIP_vector_type<T, Rank>::value_type b) {                      \
    return a.with(a, [b](T p, T) { return static_cast<T>(p op b); });                                          \
  }                                                                                                            \
  template <class T, unsigned Rank>                                                                            \
  HIP_vector_type<T, Rank> operator op(typename HIP_vector_type<T, Rank>::value_type a,                        \
                                       const HIP_vector_type<T, Rank>& b) {                                    \
    return b.with(b, [a](T, T q) { return static_cast<T>(a op q); });                                          \
  }                                                                                                            \
  template <class T, unsigned Rank, class Other>                                                               \
  HIP_vector_type<T, Rank>& operator op##=(HIP_vector_type<T, Rank>& a, const Other & b) {                     \
    return a = a op b;                                                                                         \
  }
HIPBUF_SIM_OPERATOR(+)
HIPBUF_SIM_OPERATOR(-)
HIPBUF_SIM_OPERATOR(*)
HIPBUF_SIM_OPERATOR(/)
#undef HIPBUF_SIM_OPERATOR

template <class T, unsigned Rank>
HIP_vector_type<T, Rank> operator-(const HIP_vector_type<T, Rank>& a) {
  return a.with(a, [](T p, T) { return static_cast<T>(-p); });
}

#define HIPBUF_SIM_VECTORS(name, T)                                     \
  using name##1 = HIP_vector_type<T, 1>;                                \
  using name##2 = HIP_vector_type<T, 2>;                                \
  using name##3 = HIP_vector_type<T, 3>;                                \
  using name##4 = HIP_vector_type<T, 4>;                                \
  constexpr name##1 make_##name##1(T x) { return {x}; }                 \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HIPBUF_SIM_VECTORS(char, char)
HIPBUF_SIM_VECTORS(uchar, unsigned char)
HIPBUF_SIM_VECTORS(short, short)
HIPBUF_SIM_VECTORS(ushort, unsigned short)
HIPBUF_SIM_VECTORS(int, int)
HIPBUF_SIM_VECTORS(uint, unsigned)
HIPBUF_SIM_VECTORS(long, long)
HIPBUF_SIM_VECTORS(ulong, unsigned long)
HIPBUF_SIM_VECTORS(longlong, long long)
HIPBUF_SIM_VECTORS(ulonglong, unsigned long long)
HIPBUF_SIM_VECTORS(float, float)
HIPBUF_SIM_VECTORS(double, double)
#undef HIPBUF_SIM_VECTORS
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

#endif
