# hipbuf::c and hipbuf::fortran, which the consumer's compilers build from the sources in hipbuf_BINDINGS_DIR.

function(hipbuf_detail_list_c_sources result)
  set(${result} copies.cpp devices.cpp graphs.cpp memory.cpp objects.cpp programs.cpp report.cpp status.cpp
    streams.cpp PARENT_SCOPE)
endfunction()

# In the order that they are compiled in.
function(hipbuf_detail_list_fortran_modules result)
  set(${result} hipbuf_calls.f90 hipbuf_devices.f90 hipbuf_streams.f90 hipbuf_timers.f90 hipbuf_graphs.f90
    hipbuf_pools.f90 hipbuf_scopes.f90 hipbuf_operands.F90 hipbuf_array_calls.F90 hipbuf_arrays.F90 hipbuf_pointers.F90
    hipbuf_transfers.F90 hipbuf_batches.F90 hipbuf_gathers.F90 hipbuf_loans.f90 hipbuf_programs.f90 hipbuf.f90
    PARENT_SCOPE)
endfunction()

# Sets HIPBUF_FORTRAN_BINDING to the Fortran compiler's own ISO_Fortran_binding.h.
function(hipbuf_detail_find_fortran_binding)
  file(REAL_PATH "${CMAKE_Fortran_COMPILER}" compiler)
  cmake_path(GET compiler PARENT_PATH programs)
  set(folders ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} ${CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES})
  if(NOT CMAKE_Fortran_COMPILER_ID STREQUAL "GNU") # which comes second, since flang links with GCC's folders
    list(PREPEND folders "${programs}/../include/flang" "${programs}/../lib/llvm/include/flang" "${programs}/../include")
  endif()
  find_file(HIPBUF_FORTRAN_BINDING ISO_Fortran_binding.h HINTS ${folders} PATH_SUFFIXES include NO_DEFAULT_PATH
    DOC "The Fortran compiler's own ISO_Fortran_binding.h")
endfunction()

function(hipbuf_detail_define_bindings)
  if(CMAKE_CXX_COMPILER_LOADED AND TARGET hipbuf::compiled AND NOT TARGET hipbuf::c)
    hipbuf_detail_list_c_sources(sources)
    list(TRANSFORM sources PREPEND "${hipbuf_BINDINGS_DIR}/c/")
    hipbuf_detail_add_library(hipbuf_c ${sources})
    set_target_properties(hipbuf_c PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 # reads the library once
      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
    target_link_libraries(hipbuf_c PRIVATE hipbuf::rtc_compiled)
    add_library(hipbuf::c INTERFACE IMPORTED GLOBAL)
    target_include_directories(hipbuf::c INTERFACE "${hipbuf_INCLUDE_DIR}")
    target_link_libraries(hipbuf::c INTERFACE hipbuf_c $<LINK_ONLY:$<TARGET_NAME_IF_EXISTS:hipbuf::kernels>>)
  endif()

  if(NOT CMAKE_Fortran_COMPILER_LOADED OR NOT TARGET hipbuf::c OR TARGET hipbuf::fortran)
    return()
  endif()
  hipbuf_detail_find_fortran_binding()
  if(NOT HIPBUF_FORTRAN_BINDING)
    message(STATUS "hipbuf: there is no hipbuf::fortran; set HIPBUF_FORTRAN_BINDING to ISO_Fortran_binding.h")
    return()
  endif()
  # The header is copied, since its neighbours would upset another C++ compiler.
  set(built "${CMAKE_CURRENT_BINARY_DIR}/hipbuf_fortran")
  configure_file("${HIPBUF_FORTRAN_BINDING}" "${built}/binding/ISO_Fortran_binding.h" COPYONLY)
  hipbuf_detail_add_library(hipbuf_descriptors "${hipbuf_BINDINGS_DIR}/fortran.cpp")
  add_library(hipbuf::fortran_binding INTERFACE IMPORTED GLOBAL)
  target_include_directories(hipbuf::fortran_binding INTERFACE "${built}/binding")
  target_link_libraries(hipbuf_descriptors PRIVATE hipbuf::c hipbuf::hipbuf hipbuf::fortran_binding)

  hipbuf_detail_list_fortran_modules(modules)
  list(TRANSFORM modules PREPEND "${hipbuf_BINDINGS_DIR}/fortran/")
  hipbuf_detail_add_library(hipbuf_fortran ${modules})
  set_target_properties(hipbuf_fortran PROPERTIES Fortran_MODULE_DIRECTORY "${built}" Fortran_FORMAT FREE)
  target_compile_options(hipbuf_fortran PRIVATE $<$<Fortran_COMPILER_ID:GNU>:-frecursive>) # threads call it
  target_link_libraries(hipbuf_fortran PRIVATE hipbuf_descriptors)
  add_library(hipbuf::fortran INTERFACE IMPORTED GLOBAL)
  target_include_directories(hipbuf::fortran INTERFACE "${built}" "${hipbuf_INCLUDE_DIR}")
  target_link_libraries(hipbuf::fortran INTERFACE hipbuf_fortran)
endfunction()
