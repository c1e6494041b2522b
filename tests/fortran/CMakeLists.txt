# The module `hipbuf`. Each program but the last few does the job of one of the codes that it is made for.
if(NOT hipbuf_has_Fortran)
  return()
endif()
add_library(fortran_checks STATIC checks.f90)
target_link_libraries(fortran_checks PUBLIC hipbuf::fortran)

function(add_fortran_program name source)
  add_executable(fortran_${name} ${source})
  target_link_libraries(fortran_${name} PRIVATE fortran_checks ${ARGN})
endfunction()

foreach(name pawsey hipfort octopus common lifetime)
  add_fortran_program(${name} ${name}_test.f90)
  hipbuf_add_test(fortran.${name} COMMAND fortran_${name} "${CMAKE_CURRENT_SOURCE_DIR}/kernels.hip"
    ENVIRONMENT HIPBUF_CACHE_DIR=off HIPBUF_SIM_DEVICES=2)
endforeach()

# With no compiler for OpenMP these run on one thread. The simulator's memory suits a target region on the host.
foreach(name x3d2 dbcsr)
  add_fortran_program(${name} ${name}_test.F90 $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_Fortran>)
  target_compile_definitions(fortran_${name} PRIVATE $<$<STREQUAL:${hipbuf_PLATFORM},sim>:SIMULATED>)
  hipbuf_add_test(fortran.${name} COMMAND fortran_${name} ENVIRONMENT OMP_NUM_THREADS=4)
endforeach()

add_fortran_program(reports reports_test.F90)
target_compile_options(fortran_reports PRIVATE $<$<Fortran_COMPILER_ID:GNU>:-ffree-line-length-none>)
hipbuf_add_test(fortran.reports ONCE COMMAND fortran_reports ENVIRONMENT HIPBUF_CHECK=1 LABELS checked)
set_tests_properties(fortran.reports PROPERTIES FAIL_REGULAR_EXPRESSION "wrong:|went on|bindings"
  PASS_REGULAR_EXPRESSION "hipbuf: last step: the array is not allocated.*leak of 1 device buffer \"forgotten\"")

add_fortran_program(own_bindings own_bindings_test.f90 hipbuf::hipbuf hipbuf::fortran_binding)
hipbuf_plain_sources(fortran_own_bindings own_bindings.cpp)
hipbuf_add_test(fortran.own_bindings COMMAND fortran_own_bindings)
