# Each folder is a project of its own, which registers its tests with add_test. Here they run again in checked mode.
add_compile_options(${HIPBUF_TIMED_OPTIONS})
hipbuf_add_folders(EXCEPT ${examples_left_out})
hipbuf_header_only(add_arrays) # as the README has it
foreach(folder IN LISTS folders)
  get_property(tests DIRECTORY ${folder} PROPERTY TESTS)
  if(tests)
    hipbuf_add_test(example.${folder}.checked ONCE ENVIRONMENT HIPBUF_CHECK=1 LABELS checked
      COMMAND "${CMAKE_CTEST_COMMAND}" --test-dir "${CMAKE_CURRENT_BINARY_DIR}/${folder}" --verbose --no-tests=error)
    set_tests_properties(example.${folder}.checked PROPERTIES FAIL_REGULAR_EXPRESSION "\n[0-9]+: hipbuf: ")
    if(folder MATCHES "^(openmp|particles|pipeline|pooled_solver)$") # streams wait for the poisoning of their memory
      set_property(TEST example.${folder}.checked APPEND PROPERTY LABELS long-waits)
    endif()
  endif()
endforeach()

foreach(folder IN LISTS folders)
  if(TARGET ${folder})
    hipbuf_add_test(example.${folder}.arguments ONCE
      COMMAND "${CMAKE_COMMAND}" -DPROGRAM=$<TARGET_FILE:${folder}> -P "${hipbuf_SOURCE_DIR}/tests/cmake/usage.cmake")
  endif()
endforeach()
