# cmake/functions.cmake describes the functions that this folder and those below it use.
include(cmake/catch2.cmake)
if(HIPBUF_SLOW_DEVICE)
  add_compile_definitions(HIPBUF_SLOW_DEVICE)
endif()

# These folders mirror the library's, and share programs. The others have a CMakeLists.txt each.
set(folders base view runtime memory copy owner launch pool batch)
list(TRANSFORM folders APPEND /*_test.cpp OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
hipbuf_add_catch_program(hipbuf_tests SOURCES ${sources} LIBRARIES ${hipbuf_rtc} LABELS core)
if(DLPACK_INCLUDE_DIR)
  target_include_directories(hipbuf_tests SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
endif()

# Without kernels, copies and fills take other paths.
list(FILTER sources INCLUDE REGEX "/(copy|fill|section|batch|gather)_test\\.cpp$")
hipbuf_add_catch_program(hipbuf_plain_tests PLAIN PREFIX plain. SOURCES ${sources})
# There a section or a batch is many copies by the runtime, which wait for each other.
set_property(TEST plain.batch plain.batch.checked APPEND PROPERTY LABELS long-waits)
set_property(TEST plain.section plain.section.checked APPEND PROPERTY LABELS needs-2d-copies)

# Checked mode poisons a pool's memory on one stream, which the next to use it must wait for.
set_property(TEST capacity.checked graph.checked pool.checked APPEND PROPERTY LABELS long-waits)

if(hipbuf_PLATFORM STREQUAL "sim")
  file(GLOB sources CONFIGURE_DEPENDS */sim_only/*_test.cpp sim/*_test.cpp)
  hipbuf_add_catch_program(hipbuf_sim_tests PREFIX sim. SOURCES ${sources} ENVIRONMENT HIPBUF_SIM_DEVICES=8)

  # Parts of the above, for builds that are too slow to make all of it: with ThreadSanitizer, and optimised.
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
    hipbuf_add_catch_program(thread_tests PREFIX threads. LIBRARIES ${hipbuf_rtc}
      ENVIRONMENT HIPBUF_SIM_DEVICES=8 HIPBUF_CACHE_DIR=off
      SOURCES runtime/stream_test.cpp batch/graph_test.cpp runtime/sim_only/threads_test.cpp runtime/sim_only/devices_test.cpp
        copy/staging_test.cpp pool/pool_model_test.cpp pool/sim_only/pool_calls_test.cpp
        pool/sim_only/upstream_test.cpp rtc/program_test.cpp)
  endif()
  hipbuf_add_program(growth_tests SOURCES memory/sim_only/growth_test.cpp LIBRARIES Catch2::Catch2WithMain)
  set_target_properties(growth_tests PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endif()

if(NOT HIPBUF_TOOLCHAIN_TESTS)
  set(toolchain_folders compile_fail docs package)
endif()
hipbuf_add_folders(EXCEPT benchmarks ${toolchain_folders})
hipbuf_header_only(${HIPBUF_HEADER_ONLY})
