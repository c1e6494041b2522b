# Kernels here are compiled at run time, so the programs are built with no device compiler.
set(no_user_cache HIPBUF_CACHE_DIR=off)

hipbuf_add_catch_program(rtc_tests PLAIN PREFIX rtc. SOURCES compiler_test.cpp disk_cache_test.cpp program_test.cpp
  arguments_test.cpp LIBRARIES ${hipbuf_rtc} ENVIRONMENT ${no_user_cache})

if(hipbuf_PLATFORM STREQUAL "sim")
  hipbuf_add_catch_program(rtc_sim_tests PLAIN PREFIX rtc.sim. SOURCES simulated_test.cpp LIBRARIES ${hipbuf_rtc}
    ENVIRONMENT ${no_user_cache} HIPBUF_SIM_DEVICES=8)
endif()

hipbuf_add_program(rtc_ranks PLAIN SOURCES ranks.cpp LIBRARIES ${hipbuf_rtc})
hipbuf_add_test(rtc.ranks ONCE COMMAND rtc_ranks)

hipbuf_add_test(rtc.embedded_headers ONCE
  COMMAND "${CMAKE_COMMAND}" -DCHECK=ON -P "${hipbuf_SOURCE_DIR}/cmake/embed-headers.cmake")
