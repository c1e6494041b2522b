# Compiling files that define kernels, in the same words on every platform.

# hipbuf_enable_kernels()
#
# Sets up the platform's device compiler and defines hipbuf::kernels. Like enable_language, which it may call, it
# belongs in the top CMakeLists.txt.
macro(hipbuf_enable_kernels)
  if(NOT TARGET hipbuf::kernels)
    hipbuf_detail_choose_kernel_compiler()
    if(hipbuf_KERNEL_COMPILER MATCHES "^(HIP|CUDA)$")
      enable_language(${hipbuf_KERNEL_COMPILER})
    endif()
    hipbuf_detail_define_kernels_target()
  endif()
endmacro()

# hipbuf_kernel_sources(<target> <source>...)
#
# Adds sources that define kernels to a target, for the device compiler. Its other sources stay plain C++.
function(hipbuf_kernel_sources target)
  if(NOT TARGET hipbuf::kernels)
    message(FATAL_ERROR "Call hipbuf_enable_kernels() in the top CMakeLists.txt before hipbuf_kernel_sources().")
  endif()
  target_sources(${target} PRIVATE ${ARGN})
  set(property SOURCE ${ARGN} TARGET_DIRECTORY ${target})

  if(hipbuf_KERNEL_COMPILER MATCHES "^(HIP|CUDA)$")
    string(TOLOWER ${hipbuf_KERNEL_COMPILER} language)
    set_property(${property} PROPERTY LANGUAGE ${hipbuf_KERNEL_COMPILER})
    target_compile_features(${target} PRIVATE ${language}_std_20)
    # A target that was made before hipbuf_enable_kernels() has none yet.
    get_property(architectures TARGET ${target} PROPERTY ${hipbuf_KERNEL_COMPILER}_ARCHITECTURES)
    if("${architectures}" STREQUAL "")
      set_property(TARGET ${target} PROPERTY ${hipbuf_KERNEL_COMPILER}_ARCHITECTURES
        ${CMAKE_${hipbuf_KERNEL_COMPILER}_ARCHITECTURES})
    endif()
    if(language STREQUAL "cuda")
      # These let nvcc accept what HIP's own compiler does. Before 3.25.2, CMake cannot ask nvcc for C++20.
      set_property(${property} APPEND PROPERTY COMPILE_OPTIONS --expt-relaxed-constexpr --extended-lambda
        $<$<VERSION_LESS:${CMAKE_VERSION},3.25.2>:-std=c++20>)
    endif()
    return()
  endif()

  foreach(source IN LISTS ARGN)
    if(source MATCHES "\\.(hip|cu)$")
      set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY LANGUAGE CXX)
    endif()
  endforeach()
  if(hipbuf_KERNEL_COMPILER STREQUAL "host")
    set_property(${property} APPEND PROPERTY COMPILE_OPTIONS -xc++ -DHIPBUF_SIM_KERNEL_SOURCE)
    hipbuf_detail_add_launcher(${target} sim-launcher "${CMAKE_COMMAND}")
  else()
    list(TRANSFORM hipbuf_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
    set_property(${property} APPEND PROPERTY COMPILE_OPTIONS -xhip ${architectures})
    if(hipbuf_KERNEL_COMPILER STREQUAL "hipcc")
      hipbuf_detail_add_launcher(${target} hipcc-launcher "${CMAKE_CXX_COMPILER}" "${HIPBUF_HIPCC}")
    endif()
  endif()
endfunction()

# Has a script of this folder, with the other arguments, run the target's C++ compile commands and their own launcher.
function(hipbuf_detail_add_launcher target script)
  get_property(launcher TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER)
  if(NOT launcher MATCHES "${script}")
    set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER
      sh "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${script}" ${ARGN} ${launcher})
  endif()
endfunction()

# Lists the architectures of this machine's AMD GPUs.
function(hipbuf_detail_installed_gpus result)
  find_program(HIPBUF_GPU_LISTER NAMES rocm_agent_enumerator amdgpu-arch DOC "Prints the architecture of each AMD GPU"
    HINTS "${HIPBUF_HIP_INCLUDE_DIR}/../bin" "${HIPBUF_HIP_INCLUDE_DIR}/../llvm/bin")
  execute_process(COMMAND "${HIPBUF_GPU_LISTER}" OUTPUT_VARIABLE listed ERROR_QUIET)
  string(REGEX MATCHALL "gfx[1-9][0-9a-f]+" gpus "${listed}") # gfx000 is the CPU
  list(REMOVE_DUPLICATES gpus)
  set(${result} "${gpus}" PARENT_SCOPE)
endfunction()

# Sets hipbuf_ARCHITECTURES, which is empty if the compiler's flags name them. Left to itself the compiler would build
# for some default, such as gfx906, and the program would fail on the cluster at its first launch.
function(hipbuf_detail_choose_architectures compiler)
  set(flags "${CMAKE_CXX_FLAGS}")
  if(compiler STREQUAL "HIP")
    set(flags "${CMAKE_HIP_FLAGS} $ENV{HIPFLAGS}")
  endif()
  set(architectures "")
  if(CMAKE_HIP_ARCHITECTURES)
    set(architectures "${CMAKE_HIP_ARCHITECTURES}")
  elseif(GPU_TARGETS)
    set(architectures "${GPU_TARGETS}")
  elseif(NOT flags MATCHES "--offload-arch")
    hipbuf_detail_installed_gpus(architectures)
    if(NOT architectures) # the folder may have been configured on a node with a GPU
      set(architectures "${hipbuf_ARCHITECTURES}")
    endif()
    if(NOT architectures)
      message(FATAL_ERROR "hipbuf: no AMD GPU is visible and none was named. Set GPU_TARGETS to the GPUs that will run "
        "the program, as in -DGPU_TARGETS=gfx942 for an MI300 or -DGPU_TARGETS=gfx90a for an MI200; "
        "rocm_agent_enumerator prints the name on a node that has one. To run with no GPU, set -DHIPBUF_PLATFORM=sim.")
    endif()
  endif()
  set(hipbuf_ARCHITECTURES "${architectures}" CACHE INTERNAL "What AMD kernels are compiled for")
endfunction()

# Sets hipbuf_KERNEL_COMPILER to one of:
#   HIP, CUDA  that language of CMake's
#   CXX        the C++ compiler is hipcc or amdclang++ already
#   hipcc      hipcc stands in for the C++ compiler, where CMake's HIP language does not work, as on Debian 12
#   host       the simulator's kernels are C++, once sim-launcher has translated what is not
function(hipbuf_detail_choose_kernel_compiler)
  if(hipbuf_PLATFORM STREQUAL "none")
    message(FATAL_ERROR "hipbuf: HIP was not found, so kernels cannot be compiled. Set ROCM_PATH to where HIP is, "
      "or ask for the simulator with -DHIPBUF_PLATFORM=sim.")
  elseif(hipbuf_PLATFORM STREQUAL "sim")
    set(compiler host)
  elseif(hipbuf_PLATFORM STREQUAL "nvidia")
    set(compiler CUDA)
    if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
      set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE FILEPATH "The CUDA compiler" FORCE)
    endif()
  else()
    if(CMAKE_CXX_COMPILER MATCHES "(hipcc|amdclang\\+\\+)$")
      set(compiler CXX)
    else()
      include(CheckLanguage)
      check_language(HIP)
      set(compiler HIP)
      if(NOT CMAKE_HIP_COMPILER)
        set(compiler hipcc)
        find_program(HIPBUF_HIPCC hipcc REQUIRED HINTS "${HIPBUF_HIP_INCLUDE_DIR}/../bin" DOC "The HIP compiler")
      endif()
    endif()
    hipbuf_detail_choose_architectures(${compiler})
    if(hipbuf_ARCHITECTURES)
      set(CMAKE_HIP_ARCHITECTURES "${hipbuf_ARCHITECTURES}" PARENT_SCOPE)
    endif()
  endif()
  set(hipbuf_KERNEL_COMPILER ${compiler} CACHE INTERNAL "How kernels are compiled")
endfunction()

function(hipbuf_detail_define_kernels_target)
  add_library(hipbuf::kernels INTERFACE IMPORTED GLOBAL)
  add_library(hipbuf_kernels STATIC EXCLUDE_FROM_ALL)
  hipbuf_kernel_sources(hipbuf_kernels "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernels.cpp")
  # It takes nothing from link_libraries(), which could depend on it, and its object is one that any linker can use.
  set_target_properties(hipbuf_kernels PROPERTIES LINK_LIBRARIES hipbuf::hipbuf POSITION_INDEPENDENT_CODE ON
    INTERPROCEDURAL_OPTIMIZATION OFF CUDA_SEPARABLE_COMPILATION OFF)
  target_compile_options(hipbuf_kernels PRIVATE $<$<COMPILE_LANGUAGE:HIP>:-fno-gpu-rdc>)

  # The archive is linked as a file. As a target it would pass on its language: plain and Fortran programs would be
  # linked by the device compiler, and each of their targets would need an architecture.
  # CMake keeps the order only of files with files, so the runtime that must follow it is named as one too.
  set(runtime "")
  if(hipbuf_PLATFORM STREQUAL "amd")
    set(runtime "${HIPBUF_HIP_LIBRARY}")
  elseif(hipbuf_PLATFORM STREQUAL "nvidia")
    get_target_property(libraries hipbuf::hipbuf INTERFACE_LINK_LIBRARIES)
    string(REGEX MATCH "cudart(_static)?" name "${libraries}")
    set(runtime "${CUDA_${name}_LIBRARY}")
  endif()
  add_library(hipbuf::detail_kernels INTERFACE IMPORTED GLOBAL)
  target_link_libraries(hipbuf::detail_kernels INTERFACE $<TARGET_FILE:hipbuf_kernels> ${runtime} hipbuf::hipbuf)
  add_dependencies(hipbuf::detail_kernels hipbuf_kernels)

  target_link_libraries(hipbuf::kernels INTERFACE -Wl,-u,hipbuf_kernels_anchor hipbuf::detail_kernels)
  # Here it is the kernel files that ask for the anchor, so a program with none stays without kernels.
  set_property(TARGET hipbuf::compiled APPEND PROPERTY INTERFACE_LINK_LIBRARIES hipbuf::detail_kernels)
  set_property(TARGET hipbuf::compiled APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS HIPBUF_KERNELS_COMPILED)
endfunction()
