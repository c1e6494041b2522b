# How the project's own programs are built and handed to ctest.
#
# Labels: "checked" marks a second run with HIPBUF_CHECK=1, and "toolchain" a test that runs a compiler or CMake.
# Those exist only with HIPBUF_TOOLCHAIN_TESTS. Of them, "gpu-compiler" marks the ones that a build for the simulator cannot do,
# and "runs-on-gpu" the ones that run what they build on this platform.

option(HIPBUF_UNITY "Compile each test program as one file, which is quicker from scratch" ON)
set(HIPBUF_HEADER_ONLY "" CACHE STRING "The test programs to which HIPBUF_LINK_COMPILED does not apply")
option(HIPBUF_SLOW_DEVICE "Shrink the large tests and the examples' tests, for an emulated GPU" OFF)

# Catch2 tags that become labels. Each names something that an emulator may lack; docs/testing.md has the reasons.
set(hipbuf_case_labels large-copies long-waits needs-ipc needs-popcount)

# hipbuf_add_program(<name> [PLAIN] SOURCES <file>... [LIBRARIES <library>...])
#
# An executable with hipbuf and tests/ on its include path. The device compiler gets its sources, unless it is PLAIN,
# which leaves the program without kernels.
function(hipbuf_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PLAIN" "" "SOURCES;LIBRARIES")
  set(sources ${arg_SOURCES})
  # A source has one language in a folder, so a plain program reaches its sources through a file of its own.
  if(HIPBUF_UNITY OR arg_PLAIN)
    set(includes "")
    foreach(source IN LISTS arg_SOURCES)
      cmake_path(ABSOLUTE_PATH source)
      string(APPEND includes "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
    endforeach()
    set(sources "${CMAKE_CURRENT_BINARY_DIR}/${name}_unity.cpp")
    file(CONFIGURE OUTPUT "${sources}" CONTENT "@includes@" @ONLY)
  endif()

  add_executable(${name})
  if(arg_PLAIN)
    hipbuf_plain_sources(${name} ${sources})
  else()
    hipbuf_kernel_sources(${name} ${sources})
  endif()
  target_include_directories(${name} PRIVATE "${hipbuf_SOURCE_DIR}/tests")
  target_link_libraries(${name} PRIVATE hipbuf::hipbuf ${arg_LIBRARIES})
endfunction()

# hipbuf_header_only(<target>...)
#
# Takes back what HIPBUF_LINK_COMPILED has given the targets.
function(hipbuf_header_only)
  foreach(target IN LISTS ARGN)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    list(TRANSFORM libraries REPLACE "^hipbuf::compiled$" hipbuf::hipbuf)
    list(TRANSFORM libraries REPLACE "^hipbuf::rtc_compiled$" hipbuf::rtc)
    set_property(TARGET ${target} PROPERTY LINK_LIBRARIES ${libraries})
  endforeach()
endfunction()

# hipbuf_plain_sources(<target> <file>...)
#
# Adds sources that bring no kernels, even on the simulator or with hipcc as the C++ compiler.
function(hipbuf_plain_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  if(hipbuf_KERNEL_COMPILER STREQUAL "host")
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_DEFINITIONS HIPBUF_SIM_HOST_ONLY)
  elseif(hipbuf_KERNEL_COMPILER STREQUAL "CXX")
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -xc++)
  endif()
endfunction()

# hipbuf_add_test(<name> [ONCE] COMMAND <word>... [ENVIRONMENT <name=value>...] [LABELS <label>...])
#
# The test <name> and, unless ONCE is given, <name>.checked.
function(hipbuf_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ONCE" "" "COMMAND;ENVIRONMENT;LABELS")
  if(hipbuf_PLATFORM STREQUAL "nvidia") # or a kernel's first launch waits for the device, which some tests hold busy
    list(APPEND arg_ENVIRONMENT CUDA_MODULE_LOADING=EAGER)
  endif()
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${arg_ENVIRONMENT}" LABELS "${arg_LABELS}" TIMEOUT 600
    SKIP_REGULAR_EXPRESSION "\ntest cases: +[0-9]+ [|] +[0-9]+ skipped\n") # Catch2 3 fails a run that skips every case
  if(NOT arg_ONCE)
    hipbuf_add_test(${name}.checked ONCE COMMAND ${arg_COMMAND}
      ENVIRONMENT ${arg_ENVIRONMENT} HIPBUF_CHECK=1 LABELS ${arg_LABELS} checked)
  endif()
endfunction()

# hipbuf_add_catch_program(<name> [PLAIN] [ONCE] [PREFIX <text>] SOURCES <file>... [LIBRARIES <library>...]
#                          [ENVIRONMENT <name=value>...] [LABELS <label>...])
#
# A Catch2 program, with the test <PREFIX><topic> for each source named <topic>_test.cpp. Cases that are tagged with one
# of hipbuf_case_labels go to the test <PREFIX><topic>.<label> instead, which has that label.
function(hipbuf_add_catch_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PLAIN;ONCE" "PREFIX" "SOURCES;LIBRARIES;ENVIRONMENT;LABELS")
  if(NOT arg_SOURCES)
    return()
  endif()
  foreach(flag PLAIN ONCE)
    set(${flag} "")
    if(arg_${flag})
      set(${flag} ${flag})
    endif()
  endforeach()
  hipbuf_add_program(${name} ${PLAIN} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES} Catch2::Catch2WithMain)
  foreach(source IN LISTS arg_SOURCES)
    if(NOT source MATCHES "([^/]+)_test\\.cpp$")
      continue()
    endif()
    set(topic ${CMAKE_MATCH_1})
    set(cases "[#${topic}_test]~[.]")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
    file(READ "${source}" text)
    string(REGEX MATCHALL "TEST_CASE" untagged "${text}")
    list(LENGTH untagged untagged)
    foreach(label IN LISTS hipbuf_case_labels)
      string(REGEX MATCHALL "\\[${label}\\]" tagged "${text}")
      list(LENGTH tagged tagged)
      if(tagged GREATER 0)
        hipbuf_add_test(${arg_PREFIX}${topic}.${label} ${ONCE}
          COMMAND ${name} --filenames-as-tags "${cases}[${label}]" ${catch_fail_if_empty}
          ENVIRONMENT ${arg_ENVIRONMENT} LABELS ${arg_LABELS} ${label})
        string(APPEND cases "~[${label}]")
        math(EXPR untagged "${untagged} - ${tagged}")
      endif()
    endforeach()
    if(untagged GREATER 0 OR cases STREQUAL "[#${topic}_test]~[.]")
      hipbuf_add_test(${arg_PREFIX}${topic} ${ONCE} COMMAND ${name} --filenames-as-tags "${cases}" ${catch_fail_if_empty}
        ENVIRONMENT ${arg_ENVIRONMENT} LABELS ${arg_LABELS})
    endif()
  endforeach()
endfunction()

# hipbuf_add_build_test(<name> <target> [LABELS <label>...])
#
# A test that builds a target which the build itself leaves out. Two builds cannot share a folder, so they take turns.
function(hipbuf_add_build_test name target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LABELS")
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  hipbuf_add_test(${name} ONCE LABELS toolchain ${arg_LABELS}
    COMMAND "${CMAKE_COMMAND}" --build "${hipbuf_BINARY_DIR}" --target ${target} --config $<CONFIG>)
  set_tests_properties(${name} PROPERTIES RESOURCE_LOCK build_folder)
endfunction()

# hipbuf_add_folders([EXCEPT <name>...])
#
# Adds each folder below the current one that has a CMakeLists.txt, and lists them in `folders`.
function(hipbuf_add_folders)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "EXCEPT")
  file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
  list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
  list(REMOVE_ITEM folders ${arg_EXCEPT} "")
  foreach(folder IN LISTS folders)
    add_subdirectory(${folder})
  endforeach()
  set(folders ${folders} PARENT_SCOPE)
endfunction()
