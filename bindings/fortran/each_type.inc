! Includes the file TEMPLATE once for each type that a pointer argument may have. There ELEMENT is the type, ZERO a
! value of it, and TYPED(name) the name with the type's suffix. Only a pointer of a known type brings its bounds along.
#define SAME(name) name

#define ELEMENT real(c_float)
#define ZERO 0.0_c_float
#define TYPED(name) SAME(name)_r4
#include TEMPLATE
#undef ELEMENT
#undef ZERO
#undef TYPED

#define ELEMENT real(c_double)
#define ZERO 0.0_c_double
#define TYPED(name) SAME(name)_r8
#include TEMPLATE
#undef ELEMENT
#undef ZERO
#undef TYPED

#define ELEMENT complex(c_float_complex)
#define ZERO (0.0_c_float, 0.0_c_float)
#define TYPED(name) SAME(name)_c4
#include TEMPLATE
#undef ELEMENT
#undef ZERO
#undef TYPED

#define ELEMENT complex(c_double_complex)
#define ZERO (0.0_c_double, 0.0_c_double)
#define TYPED(name) SAME(name)_c8
#include TEMPLATE
#undef ELEMENT
#undef ZERO
#undef TYPED

#define ELEMENT integer(c_int8_t)
#define ZERO 0_c_int8_t
#define TYPED(name) SAME(name)_i1
#include TEMPLATE
#undef ELEMENT
#undef ZERO
#undef TYPED

#define ELEMENT integer(c_int16_t)
#define ZERO 0_c_int16_t
#define TYPED(name) SAME(name)_i2
#include TEMPLATE
#undef ELEMENT
#undef ZERO
#undef TYPED

#define ELEMENT integer(c_int32_t)
#define ZERO 0_c_int32_t
#define TYPED(name) SAME(name)_i4
#include TEMPLATE
#undef ELEMENT
#undef ZERO
#undef TYPED

#define ELEMENT integer(c_int64_t)
#define ZERO 0_c_int64_t
#define TYPED(name) SAME(name)_i8
#include TEMPLATE
#undef ELEMENT
#undef ZERO
#undef TYPED

#define ELEMENT logical(c_bool)
#define ZERO .false._c_bool
#define TYPED(name) SAME(name)_l1
#include TEMPLATE
#undef ELEMENT
#undef ZERO
#undef TYPED

#undef SAME
#undef TEMPLATE
