cmake_minimum_required(VERSION 3.21...4.0)
project(small_gemm LANGUAGES CXX)

find_package(hipbuf REQUIRED)

# The kernel is compiled at run time, so the build needs no device compiler.
add_executable(small_gemm small_gemm.cpp)
target_link_libraries(small_gemm PRIVATE hipbuf::rtc)

enable_testing()
add_test(NAME example.small_gemm COMMAND small_gemm "${CMAKE_CURRENT_SOURCE_DIR}/gemm.hip" 23 5 13)
set_tests_properties(example.small_gemm PROPERTIES ENVIRONMENT "HIPBUF_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
