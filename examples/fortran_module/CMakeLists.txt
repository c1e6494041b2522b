cmake_minimum_required(VERSION 3.21...4.0)
project(fortran_module LANGUAGES Fortran CXX)

find_package(hipbuf REQUIRED)
hipbuf_enable_kernels() # optional: it makes sections, batches and fills fast

add_executable(fortran_module main.f90)
target_link_libraries(fortran_module PRIVATE hipbuf::fortran)

enable_testing()
add_test(NAME example.fortran_module COMMAND fortran_module)
