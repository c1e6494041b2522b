cmake_minimum_required(VERSION 3.21...4.0)
project(pytorch_allocator LANGUAGES CXX)

find_package(hipbuf REQUIRED)

add_library(torch_pool MODULE torch_pool.cpp)
target_link_libraries(torch_pool PRIVATE hipbuf::hipbuf)

set(PYTORCH_PYTHON "" CACHE STRING "A Python whose PyTorch can use this platform's GPU, such as python3")
enable_testing()
if(PYTORCH_PYTHON)
  add_test(NAME example.pytorch_allocator
    COMMAND "${PYTORCH_PYTHON}" "${PROJECT_SOURCE_DIR}/torch_pool.py" $<TARGET_FILE:torch_pool>)
endif()
