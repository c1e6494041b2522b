cmake_minimum_required(VERSION 3.21...4.0)
project(pooled_solver LANGUAGES CXX)

find_package(hipbuf REQUIRED)
hipbuf_enable_kernels()

add_executable(pooled_solver)
hipbuf_kernel_sources(pooled_solver pooled_solver.cpp)
target_link_libraries(pooled_solver PRIVATE hipbuf::hipbuf)

enable_testing()
if(HIPBUF_SLOW_DEVICE)
  set(size 4)
endif()
add_test(NAME example.pooled_solver COMMAND pooled_solver ${size})
