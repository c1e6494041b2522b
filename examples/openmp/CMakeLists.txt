cmake_minimum_required(VERSION 3.21...4.0)
project(openmp LANGUAGES CXX)

find_package(hipbuf REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
hipbuf_enable_kernels()

# The device compiler sees no OpenMP, and the OpenMP file no kernel.
add_executable(openmp main.cpp)
hipbuf_kernel_sources(openmp row_sums.cpp)
target_link_libraries(openmp PRIVATE hipbuf::compiled OpenMP::OpenMP_CXX)

enable_testing()
if(HIPBUF_SLOW_DEVICE)
  set(blocks 16)
endif()
add_test(NAME example.openmp COMMAND openmp ${blocks})
set_tests_properties(example.openmp PROPERTIES ENVIRONMENT OMP_NUM_THREADS=8)
