! OPERAND declares a side of a copy, which may have any type. Through class(*), gfortran neither copies a section of
! components back nor keeps its strides. Through type(*), flang takes no hipbuf_array.
#ifdef __GFORTRAN__
#define OPERAND type(*)
#else
#define OPERAND class(*)
#endif

! TEXT declares a string that follows an operand. Older gfortran passes the length of a type(*) string, which the
! procedure would take for that of its next character(*).
#if defined(__GFORTRAN__) && __GNUC__ < 14
#define TEXT class(*)
#else
#define TEXT character(*)
#endif

! A destination must not have a vector subscript. gfortran's descriptor shows one. Other compilers refuse it, in the
! procedures that each_destination.inc makes.
#define EACH_DESTINATION to_0, to_1, to_2, to_3, to_4, to_5, to_6, to_7, to_8, to_9, to_10, to_11, to_12, to_13, to_14, to_15
