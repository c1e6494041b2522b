file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
hipbuf_add_catch_program(hipbuf_checked_tests ONCE PREFIX checked. SOURCES ${sources}
  ENVIRONMENT HIPBUF_CHECK=1 LABELS checked)

# Always as one file: each is a few lines beside the headers.
set(HIPBUF_UNITY ON)
file(GLOB sources CONFIGURE_DEPENDS planted/*.cpp)
hipbuf_add_program(hipbuf_planted SOURCES ${sources})
target_compile_definitions(hipbuf_planted PRIVATE HIPBUF_CHECK_INDICES)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source IN LISTS sources)
  file(STRINGS "${source}" names REGEX "^PLANTED")
  list(TRANSFORM names REPLACE "^PLANTED\\(([a-z_]+),.*" "\\1")
  foreach(name IN LISTS names)
    hipbuf_add_test(planted.${name} ONCE LABELS checked
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/judge" $<TARGET_FILE:hipbuf_planted> "${source}" ${name})
  endforeach()
endforeach()
