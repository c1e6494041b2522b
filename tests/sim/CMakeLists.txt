# The files named *_test.cpp are part of hipbuf_sim_tests.

# Every platform builds this one, so that a GPU keeps the translation honest.
add_executable(hip_syntax)
hipbuf_kernel_sources(hip_syntax hip_syntax.hip)
target_link_libraries(hip_syntax PRIVATE hipbuf::hipbuf)
hipbuf_header_only(hip_syntax)
hipbuf_add_test(hip_syntax ONCE COMMAND hip_syntax)

if(hipbuf_PLATFORM STREQUAL "sim" AND HIPBUF_TOOLCHAIN_TESTS)
  foreach(case edited_header windows_text refusals precompiled places untouched)
    hipbuf_add_test(sim.translation.${case} ONCE LABELS toolchain
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-translation" ${case}
      ENVIRONMENT "CMAKE=${CMAKE_COMMAND}" "CXX=${CMAKE_CXX_COMPILER}")
  endforeach()
endif()
