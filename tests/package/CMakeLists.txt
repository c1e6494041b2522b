# Consumers are built outside the checkout, for the platform and with the compilers of this build.
set(settings "set(HIPBUF_PLATFORM ${hipbuf_PLATFORM} CACHE STRING \"\")\n")
foreach(name CMAKE_CXX_COMPILER CMAKE_Fortran_COMPILER CMAKE_PREFIX_PATH CMAKE_HIP_ARCHITECTURES CMAKE_CUDA_COMPILER
    CMAKE_CUDA_ARCHITECTURES CUDAToolkit_ROOT GPU_TARGETS HIPBUF_HIP_INCLUDE_DIR)
  if(${name})
    string(APPEND settings "set(${name} [==[${${name}}]==] CACHE STRING \"\")\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT settings.cmake CONTENT "@settings@" @ONLY)

function(add_package_test name)
  hipbuf_add_test(package.${name} ONCE LABELS toolchain ${labels} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" ${ARGN}
    ENVIRONMENT "CMAKE=${CMAKE_COMMAND}" "CXX=${CMAKE_CXX_COMPILER}" "BUILD=${PROJECT_BINARY_DIR}"
    "SETTINGS=${CMAKE_CURRENT_BINARY_DIR}/settings.cmake")
endfunction()

set(labels runs-on-gpu)
foreach(way moved_package subdirectory compiled)
  add_package_test(${way} ${way})
endforeach()

find_package(Git QUIET)
hipbuf_optional(Git Git_FOUND)
if(hipbuf_has_Git)
  add_package_test(fetch_content fetch_content)
endif()

if(hipbuf_has_Fortran)
  add_package_test(fortran.installed fortran installed)
  if(hipbuf_has_Git)
    add_package_test(fortran.git fortran git)
  endif()
endif()

find_program(CONAN_PROGRAM conan)
hipbuf_optional(Conan CONAN_PROGRAM)
if(hipbuf_has_Conan)
  add_package_test(conan with_conan "${CONAN_PROGRAM}")
endif()

# These run nothing, or only the simulator.
set(labels "")
foreach(way bare_include_path without_hip)
  add_package_test(${way} ${way})
endforeach()

if(hipbuf_has_Fortran)
  add_package_test(languages languages)
endif()

find_package(PkgConfig QUIET)
hipbuf_optional(pkg-config PKG_CONFIG_FOUND)
hipbuf_optional(GCC CMAKE_Fortran_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
if(hipbuf_has_pkg-config AND hipbuf_has_GCC)
  add_package_test(make with_make)
  add_package_test(absolute_folders absolute_folders)
endif()

file(GLOB examples RELATIVE "${PROJECT_SOURCE_DIR}/examples" "${PROJECT_SOURCE_DIR}/examples/*/CMakeLists.txt")
list(TRANSFORM examples REPLACE "/CMakeLists.txt$" "")
list(REMOVE_ITEM examples ${examples_left_out} "")
if(hipbuf_PLATFORM STREQUAL "amd")
  set(labels gpu-compiler)
  add_package_test(installed_gpus installed_gpus)
  add_package_test(early_targets early_targets)
  foreach(example IN LISTS examples)
    add_package_test(copied_out.${example}.gpu_targets copied_out_for_named_gpu ${example})
    add_package_test(copied_out.${example}.detected copied_out_for_detected_gpu ${example})
  endforeach()
else()
  foreach(example IN LISTS examples)
    add_package_test(copied_out.${example} copied_out ${example})
  endforeach()
endif()
