# cmake/functions.cmake describes the functions that this folder and those below it use.
include(cmake/catch2.cmake)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
hipbuf_add_catch_program(hipbuf_tests SOURCES ${sources})

# Without kernels, copies and fills take other paths.
list(FILTER sources INCLUDE REGEX "/(copy|fill|section)_test\\.cpp$")
hipbuf_add_catch_program(hipbuf_plain_tests PLAIN PREFIX plain. SOURCES ${sources})

if(hipbuf_PLATFORM STREQUAL "sim")
  file(GLOB sources CONFIGURE_DEPENDS sim_only/*_test.cpp)
  hipbuf_add_catch_program(hipbuf_sim_tests PREFIX sim. SOURCES ${sources} ENVIRONMENT HIPBUF_SIM_DEVICES=8)
endif()

hipbuf_add_folders(EXCEPT benchmarks)
