cmake_minimum_required(VERSION 3.21...4.0)
project(particles LANGUAGES CXX)

find_package(hipbuf REQUIRED)
hipbuf_enable_kernels()

add_executable(particles)
hipbuf_kernel_sources(particles particles.cpp)
target_link_libraries(particles PRIVATE hipbuf::hipbuf)

enable_testing()
if(HIPBUF_SLOW_DEVICE)
  set(size 100)
endif()
add_test(NAME example.particles COMMAND particles ${size})
