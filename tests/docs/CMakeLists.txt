# Every code block of the manual is checked. blocks.py says how fragments are completed.
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
if(NOT (hipbuf_has_Python AND hipbuf_has_DLPack AND hipbuf_has_profiler AND hipbuf_has_Fortran AND hipbuf_has_MPI))
  return()
endif()
set(script "${CMAKE_CURRENT_SOURCE_DIR}/blocks.py")

add_custom_command(OUTPUT blocks.cpp COMMAND Python3::Interpreter "${script}" cpp blocks.cpp ${pages}
  DEPENDS "${script}" ${pages} VERBATIM)
add_library(docs_cpp OBJECT)
hipbuf_kernel_sources(docs_cpp "${CMAKE_CURRENT_BINARY_DIR}/blocks.cpp")
target_compile_options(docs_cpp PRIVATE -w $<$<COMPILE_LANGUAGE:CXX,HIP>:-fsyntax-only>)
target_include_directories(docs_cpp SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}" ${HIPBUF_PROFILER_INCLUDE_DIR})
target_link_libraries(docs_cpp PRIVATE hipbuf::rtc hipbuf::mpi hipbuf::fortran_binding)
if(HIPBUF_THRUST_INCLUDE_DIR)
  target_compile_definitions(docs_cpp PRIVATE HAVE_THRUST)
endif()
hipbuf_add_build_test(docs.cpp docs_cpp)

add_custom_command(OUTPUT blocks.f90 COMMAND Python3::Interpreter "${script}" fortran blocks.f90 ${pages}
  DEPENDS "${script}" ${pages} VERBATIM)
add_library(docs_fortran OBJECT "${CMAKE_CURRENT_BINARY_DIR}/blocks.f90")
target_link_libraries(docs_fortran PRIVATE hipbuf::fortran_mpi)
hipbuf_add_build_test(docs.fortran docs_fortran)

hipbuf_add_test(docs.others ONCE LABELS toolchain
  COMMAND "${Python3_EXECUTABLE}" "${script}" others "${CMAKE_COMMAND}" "${PROJECT_SOURCE_DIR}" ${pages})
