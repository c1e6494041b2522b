cmake_minimum_required(VERSION 3.21...4.0)
project(fortran LANGUAGES CXX Fortran)

find_package(hipbuf REQUIRED)
hipbuf_enable_kernels()

# The header must be the Fortran compiler's own. It is copied, since its neighbours would upset another C++ compiler.
file(COPY "${HIPBUF_FORTRAN_BINDING}" DESTINATION binding FOLLOW_SYMLINK_CHAIN)

# The module. hipbuf::kernels is what makes sections and fills fast, though no file here has a kernel.
add_library(gpu_arrays STATIC gpu_arrays.f90 gpu_bindings.f90 bindings.cpp)
target_include_directories(gpu_arrays INTERFACE "${PROJECT_BINARY_DIR}")
target_include_directories(gpu_arrays SYSTEM PUBLIC "$<$<COMPILE_LANGUAGE:CXX>:${PROJECT_BINARY_DIR}/binding>")
target_link_libraries(gpu_arrays PRIVATE hipbuf::kernels)

add_executable(fortran main.f90)
target_link_libraries(fortran PRIVATE gpu_arrays)

enable_testing()
add_test(NAME example.fortran COMMAND fortran)
