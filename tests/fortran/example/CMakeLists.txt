# The module of examples/fortran, called as a Fortran compiler calls it.
if(NOT TARGET gpu_arrays)
  return()
endif()
add_executable(fortran_tests gpu_arrays_test.f90)
target_link_libraries(fortran_tests PRIVATE gpu_arrays)
hipbuf_add_test(fortran COMMAND fortran_tests)

add_executable(fortran_stop stop_test.f90)
target_link_libraries(fortran_stop PRIVATE gpu_arrays)
hipbuf_add_test(fortran.stop ONCE COMMAND fortran_stop)
set_tests_properties(fortran.stop PROPERTIES
  PASS_REGULAR_EXPRESSION "the device array is not allocated" FAIL_REGULAR_EXPRESSION "went on")

# A packed temporary would be a compile error.
add_library(fortran_sections OBJECT no_temporaries.f90)
target_link_libraries(fortran_sections PRIVATE gpu_arrays)
target_compile_options(fortran_sections PRIVATE $<$<Fortran_COMPILER_ID:GNU>:-Werror=array-temporaries>)
target_link_libraries(fortran_tests PRIVATE fortran_sections)
