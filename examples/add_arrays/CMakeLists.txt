cmake_minimum_required(VERSION 3.21...4.0)
project(add_arrays LANGUAGES CXX)

find_package(hipbuf REQUIRED)
hipbuf_enable_kernels()

add_executable(add_arrays)
hipbuf_kernel_sources(add_arrays add_arrays.cpp)
target_link_libraries(add_arrays PRIVATE hipbuf::hipbuf)

enable_testing()
add_test(NAME example.add_arrays COMMAND add_arrays)
