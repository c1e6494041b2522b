# Each <topic>_benchmark.cpp is a program, whose main comes from harness.hpp. They are no tests, so ctest leaves them.
find_package(benchmark QUIET)
if(HIPBUF_BUILD_BENCHMARKS STREQUAL "IF_POSSIBLE" AND NOT benchmark_FOUND)
  return()
endif()
find_package(benchmark REQUIRED)
if(HIPBUF_TIMED_OPTIONS OR NOT CMAKE_BUILD_TYPE STREQUAL "None")
  add_compile_options(${HIPBUF_TIMED_OPTIONS} -UHIPBUF_COMPILED) # the figures are of the default, header-only
endif()
include_directories(.)
set(HIPBUF_UNITY OFF)

file(GLOB sources CONFIGURE_DEPENDS *_benchmark.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  hipbuf_add_program(${name} SOURCES "${source}" LIBRARIES benchmark::benchmark)
endforeach()

if(TARGET section_benchmark)
  hipbuf_add_program(section_benchmark_plain PLAIN SOURCES section_benchmark.cpp LIBRARIES benchmark::benchmark)
endif()

if(TARGET rtc_benchmark)
  target_link_libraries(rtc_benchmark PRIVATE hipbuf::rtc)
endif()

# CUB's and RMM's allocators, to measure the pool against. RMM 22.06 compiles only as C++17, so they do not see hipbuf.
file(GLOB peers CONFIGURE_DEPENDS peers/*.cpp)
if(peers AND TARGET pool_benchmark AND hipbuf_PLATFORM STREQUAL "nvidia")
  find_path(HIPBUF_RMM_INCLUDE_DIR rmm/device_buffer.hpp DOC "The headers of RMM 22.06 and of its spdlog")
  hipbuf_optional(RMM HIPBUF_RMM_INCLUDE_DIR)
  if(hipbuf_has_RMM)
    add_library(pool_peers STATIC ${peers})
    set_source_files_properties(${peers} PROPERTIES LANGUAGE CUDA)
    set_target_properties(pool_peers PROPERTIES CUDA_STANDARD 17)
    target_include_directories(pool_peers SYSTEM PRIVATE "${HIPBUF_RMM_INCLUDE_DIR}")
    target_compile_definitions(pool_peers INTERFACE HIPBUF_BENCHMARK_PEERS)
    target_link_libraries(pool_benchmark PRIVATE pool_peers)
  endif()
endif()

hipbuf_add_folders()
