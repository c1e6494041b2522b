cmake_minimum_required(VERSION 3.21...4.0)
project(device_report LANGUAGES CXX)

find_package(hipbuf REQUIRED)

# With no kernels, any C++20 compiler will do.
add_executable(device_report device_report.cpp)
target_link_libraries(device_report PRIVATE hipbuf::hipbuf)

enable_testing()
add_test(NAME example.device_report COMMAND device_report)
