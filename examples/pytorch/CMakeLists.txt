cmake_minimum_required(VERSION 3.21...4.0)
project(pytorch LANGUAGES CXX)

find_package(hipbuf REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
hipbuf_enable_kernels()

add_library(tensors MODULE)
hipbuf_kernel_sources(tensors tensors.cpp)
target_include_directories(tensors SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
target_link_libraries(tensors PRIVATE hipbuf::hipbuf)

set(PYTORCH_PYTHON "" CACHE STRING "A Python whose PyTorch can use this platform's GPU, such as python3")
enable_testing()
if(PYTORCH_PYTHON)
  add_test(NAME example.pytorch COMMAND "${PYTORCH_PYTHON}" "${PROJECT_SOURCE_DIR}/main.py" $<TARGET_FILE:tensors>)
endif()
