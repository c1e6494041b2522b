# A call of memory_report turns the accounts on for its whole program, so these have programs of their own.
hipbuf_add_catch_program(report_tests PLAIN SOURCES report_test.cpp)

hipbuf_add_program(traced PLAIN SOURCES traced.cpp)
if(hipbuf_has_Python)
  hipbuf_add_test(trace COMMAND "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/trace_test.py" $<TARGET_FILE:traced>)
endif()
