# Writes the string copies of the headers that run-time compilers are given. Run it after editing one of them:
#
#   cmake -P cmake/embed-headers.cmake
#
# With -DCHECK=ON before -P it writes nothing, and fails if a copy is out of date.
cmake_minimum_required(VERSION 3.21...4.0)

function(embed header copy)
  set(root "${CMAKE_CURRENT_LIST_DIR}/../include/hipbuf")
  file(READ "${root}/${header}" text)
  set(wanted "// Generated from ${header} by cmake/embed-headers.cmake. Do not edit.\nR\"embedded(${text})embedded\"\n")
  if(NOT CHECK)
    file(WRITE "${root}/${copy}" "${wanted}")
  endif()
  file(READ "${root}/${copy}" found)
  if(NOT found STREQUAL wanted)
    message(SEND_ERROR "${copy} differs from ${header}. Run: cmake -P cmake/embed-headers.cmake")
  endif()
endfunction()

embed(detail/kernel_side.hpp detail/rtc/kernel_side.inc)
embed(detail/rtc/signature.hpp detail/rtc/signature.inc)
embed(sim/hip/sim/language.hpp sim/hip/sim/language.inc)
