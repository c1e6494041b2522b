# Turns the wish HIPBUF_PLATFORM into the fact hipbuf_PLATFORM: amd, nvidia, sim, or none if there is no HIP.
#
# It looks for HIP's header and library, not its CMake package, whose targets are empty on NVIDIA and which in
# ROCm 5 refuses any compiler but clang.

set(HIPBUF_PLATFORM auto CACHE STRING "What hipbuf builds for: auto, amd, nvidia or sim")
set_property(CACHE HIPBUF_PLATFORM PROPERTY STRINGS auto amd nvidia sim)

function(hipbuf_detail_choose_platform)
  if(NOT HIPBUF_PLATFORM MATCHES "^(auto|amd|nvidia|sim)$")
    message(FATAL_ERROR "HIPBUF_PLATFORM is '${HIPBUF_PLATFORM}'; it must be auto, amd, nvidia or sim.")
  endif()

  set(candidates ${HIPBUF_PLATFORM})
  if(HIPBUF_PLATFORM STREQUAL "auto")
    set(candidates amd nvidia)
    if("${CMAKE_HIP_PLATFORM};$ENV{HIP_PLATFORM}" MATCHES "amd|nvidia") # how CMake and hipcc are told
      set(candidates ${CMAKE_MATCH_0})
    endif()
  endif()

  set(platform none)
  if(HIPBUF_PLATFORM STREQUAL "sim")
    set(platform sim)
  else()
    find_path(HIPBUF_HIP_INCLUDE_DIR hip/hip_runtime_api.h DOC "The folder that holds hip/hip_runtime_api.h"
      HINTS ${ROCM_PATH} ${CMAKE_HIP_COMPILER_ROCM_ROOT} ENV ROCM_PATH ENV HIP_PATH /opt/rocm PATH_SUFFIXES include)
  endif()
  if(HIPBUF_HIP_INCLUDE_DIR AND "amd" IN_LIST candidates)
    find_library(HIPBUF_HIP_LIBRARY amdhip64 DOC "AMD's HIP runtime"
      HINTS "${HIPBUF_HIP_INCLUDE_DIR}/.." PATH_SUFFIXES lib lib64)
    if(HIPBUF_HIP_LIBRARY)
      set(platform amd)
    endif()
  endif()
  if(platform STREQUAL "none" AND "nvidia" IN_LIST candidates AND EXISTS "${HIPBUF_HIP_INCLUDE_DIR}/hip/nvidia_detail")
    find_package(CUDAToolkit QUIET)
    if(CUDAToolkit_FOUND)
      set(platform nvidia)
    endif()
  endif()

  string(CONCAT advice "Set ROCM_PATH to where HIP is (for NVIDIA, also CUDAToolkit_ROOT), "
    "or ask for the simulator with -DHIPBUF_PLATFORM=sim.")
  if(NOT platform STREQUAL "none")
    message(STATUS "hipbuf: building for ${platform}")
  elseif(NOT HIPBUF_PLATFORM STREQUAL "auto")
    message(FATAL_ERROR "hipbuf: HIP for ${HIPBUF_PLATFORM} was not found. ${advice}")
  elseif(hipbuf_last_resort)
    set(platform ${hipbuf_last_resort})
    message(STATUS "hipbuf: HIP was not found, so the tests and examples are built for the simulator")
  else()
    message(STATUS "hipbuf: HIP was not found, so only hipbuf::sim will compile. ${advice}")
  endif()
  set(hipbuf_PLATFORM ${platform} CACHE INTERNAL "What hipbuf builds for")
endfunction()
