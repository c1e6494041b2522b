# hipbuf.h, from C99.
if(NOT CMAKE_C_COMPILER_LOADED)
  return()
endif()
add_executable(c_tests c_test.c)
set_target_properties(c_tests PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(c_tests PRIVATE hipbuf::c)
hipbuf_add_test(c COMMAND c_tests "${hipbuf_SOURCE_DIR}/tests/fortran/kernels.hip" ENVIRONMENT HIPBUF_CACHE_DIR=off)

hipbuf_add_catch_program(handle_tests PLAIN PREFIX threads. SOURCES handles_test.cpp LIBRARIES hipbuf::c)
