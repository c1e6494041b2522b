cmake_minimum_required(VERSION 3.21...4.0)
project(blas LANGUAGES CXX)

find_package(hipbuf REQUIRED)

if(hipbuf_PLATFORM STREQUAL "amd")
  find_path(BLAS_INCLUDE_DIR hipblas/hipblas.h REQUIRED HINTS "${HIPBUF_HIP_INCLUDE_DIR}")
  find_library(BLAS_LIBRARY hipblas REQUIRED HINTS "${BLAS_INCLUDE_DIR}/../lib")
elseif(hipbuf_PLATFORM STREQUAL "nvidia")
  find_package(CUDAToolkit REQUIRED)
  find_path(BLAS_INCLUDE_DIR cublas_v2.h REQUIRED HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(BLAS_LIBRARY cublas REQUIRED HINTS "${CUDAToolkit_LIBRARY_DIR}")
else()
  message(FATAL_ERROR "This example needs a GPU's BLAS, which the simulator does not have.")
endif()

add_executable(blas main.cpp)
target_include_directories(blas SYSTEM PRIVATE "${BLAS_INCLUDE_DIR}")
target_link_libraries(blas PRIVATE hipbuf::hipbuf "${BLAS_LIBRARY}")

enable_testing()
add_test(NAME example.blas COMMAND blas)
