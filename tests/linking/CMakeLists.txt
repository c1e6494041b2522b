# Programs whose own code is all plain C++, with kernels from nowhere or from libraries. They share the one test file.
add_library(linking_tests OBJECT)
hipbuf_plain_sources(linking_tests linking_test.cpp)
target_include_directories(linking_tests PRIVATE ..)
target_link_libraries(linking_tests PUBLIC hipbuf::hipbuf Catch2::Catch2WithMain)

# Objects for libraries that hide all but their entry point.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
foreach(language CXX HIP CUDA)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_library(linking_plain_part OBJECT)
hipbuf_plain_sources(linking_plain_part plain_part.cpp)
add_library(linking_kernel_part OBJECT)
hipbuf_kernel_sources(linking_kernel_part kernel_part.cpp)

foreach(part plain kernel)
  target_link_libraries(linking_${part}_part PUBLIC hipbuf::hipbuf)
  foreach(kind STATIC SHARED)
    add_library(linking_${part}_${kind} ${kind})
    target_link_libraries(linking_${part}_${kind} PRIVATE linking_${part}_part)
  endforeach()
endforeach()

# An archive that asks for hipbuf::kernels on behalf of whatever links it.
add_library(linking_archive_with_target STATIC)
target_link_libraries(linking_archive_with_target PRIVATE linking_plain_part hipbuf::kernels)

function(add_linking_test name tags)
  add_executable(linking_${name})
  target_link_libraries(linking_${name} PRIVATE linking_tests ${ARGN})
  hipbuf_add_test(linking.${name} COMMAND linking_${name} "[always],${tags}")
endfunction()

add_linking_test(no_kernels [no-kernels] linking_plain_STATIC)
add_linking_test(kernels_target [kernels] linking_archive_with_target)
foreach(kind STATIC SHARED)
  string(TOLOWER ${kind} name)
  add_linking_test(${name} [kernels],[both-parts] linking_plain_${kind} linking_kernel_${kind})
  # The tests refer to the kernel part weakly, which would pull in no library.
  target_link_options(linking_${name} PRIVATE LINKER:-u,linking_kernel_part,--no-as-needed)
endforeach()

# A public header is enough by itself, with nothing to link.
foreach(header buffer pinned_region)
  hipbuf_add_program(only_${header} PLAIN SOURCES one_header.cpp)
  target_compile_definitions(only_${header} PRIVATE HEADER="hipbuf/${header}.hpp")
  hipbuf_header_only(only_${header})
  hipbuf_add_test(linking.only_${header} COMMAND only_${header})
endforeach()
target_compile_definitions(only_buffer PRIVATE WITH_BUFFERS)
