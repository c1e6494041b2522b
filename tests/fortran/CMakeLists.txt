# The module `hipbuf`. A program that is named after a code does the job of that code's own layer.
if(NOT hipbuf_has_Fortran)
  return()
endif()
add_library(fortran_checks STATIC checks.f90)
target_link_libraries(fortran_checks PUBLIC hipbuf::fortran)
target_include_directories(fortran_checks INTERFACE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(fortran_checks INTERFACE $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-ffree-line-length-none>)

function(add_fortran_program name source)
  add_executable(fortran_${name} ${source})
  target_link_libraries(fortran_${name} PRIVATE fortran_checks ${ARGN})
endfunction()

foreach(source pawsey_test.f90 hipfort_test.f90 octopus_test.f90 common_test.f90 lifetime_test.f90 bounds_test.f90
    pointers_test.f90 steps_test.f90 forms_test.F90 refusals_test.F90)
  string(REGEX REPLACE "_test.*" "" name ${source})
  add_fortran_program(${name} ${source})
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
hipbuf_add_test(fortran.reports ONCE COMMAND fortran_reports ENVIRONMENT HIPBUF_CHECK=1 LABELS checked)
set_tests_properties(fortran.reports PROPERTIES FAIL_REGULAR_EXPRESSION "wrong:|went on|bindings"
  PASS_REGULAR_EXPRESSION "hipbuf: last step: the array is not allocated.*leak of 1 device buffer \"forgotten\"")

add_fortran_program(own_bindings own_bindings_test.f90 hipbuf::hipbuf hipbuf::fortran_binding)
hipbuf_plain_sources(fortran_own_bindings own_bindings.cpp)
hipbuf_add_test(fortran.own_bindings COMMAND fortran_own_bindings)

if(HIPBUF_TOOLCHAIN_TESTS)
  set(calls COPY_TO)
  if(NOT CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
    list(APPEND calls TRANSFER BATCH)
  endif()
  foreach(call IN LISTS calls)
    string(TOLOWER vector_subscript_${call} name)
    add_library(fortran_${name} OBJECT vector_subscript.F90)
    target_compile_definitions(fortran_${name} PRIVATE ${call})
    target_link_libraries(fortran_${name} PRIVATE hipbuf::fortran)
    hipbuf_add_build_test(fortran.${name} fortran_${name})
    set_tests_properties(fortran.${name} PROPERTIES PASS_REGULAR_EXPRESSION "vector subscript")
  endforeach()
endif()

if(hipbuf_PLATFORM STREQUAL "amd")
  # Debian keeps the modules apart by their format, and ROCm under include/.
  find_path(HIPFORT_MODULE_DIR hipfort.mod HINTS "${HIPBUF_HIP_INCLUDE_DIR}"
    PATH_SUFFIXES hipfort/amdgcn ../lib/${CMAKE_LIBRARY_ARCHITECTURE}/fortran/gfortran-mod-16/amdgcn)
  find_library(HIPFORT_LIBRARY hipfort-amdgcn HINTS "${HIPBUF_HIP_INCLUDE_DIR}/../lib" PATH_SUFFIXES fortran/gnu)
  include(CheckSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES "${HIPFORT_MODULE_DIR}")
  if(HIPFORT_MODULE_DIR AND HIPFORT_LIBRARY)
    check_source_compiles(Fortran "use hipfort_types\nend" HIPFORT_SUITS_COMPILER SRC_EXT f90)
  endif()
  hipbuf_optional(hipfort HIPFORT_SUITS_COMPILER)
endif()
if(hipbuf_has_hipfort)
  add_fortran_program(with_hipfort with_hipfort_test.f90 "${HIPFORT_LIBRARY}" hipbuf::hipbuf)
  target_include_directories(fortran_with_hipfort PRIVATE "${HIPFORT_MODULE_DIR}")
  hipbuf_add_test(fortran.with_hipfort COMMAND fortran_with_hipfort)
endif()
