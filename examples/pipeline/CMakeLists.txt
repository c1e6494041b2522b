cmake_minimum_required(VERSION 3.21...4.0)
project(pipeline LANGUAGES CXX)

find_package(hipbuf REQUIRED)
hipbuf_enable_kernels()

add_executable(pipeline)
hipbuf_kernel_sources(pipeline pipeline.cpp)
target_link_libraries(pipeline PRIVATE hipbuf::hipbuf)

enable_testing()
add_test(NAME example.pipeline COMMAND pipeline 100003)
