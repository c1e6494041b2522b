if(HIPBUF_SLOW_DEVICE) # or the default pool's chunks are megabytes, all of them poisoned
  set(small_pool HIPBUF_POOL_LIMIT=256K)
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
hipbuf_add_catch_program(hipbuf_checked_tests ONCE PREFIX checked. SOURCES ${sources}
  ENVIRONMENT HIPBUF_CHECK=1 ${small_pool} LABELS checked)

hipbuf_add_program(hipbuf_warned SOURCES warned.cpp)
hipbuf_add_test(checked.warn ONCE COMMAND hipbuf_warned LABELS checked
  ENVIRONMENT HIPBUF_CHECK=Warn ASAN_OPTIONS=detect_leaks=0)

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
    set(labels checked)
    if(name MATCHES "^index_past_") # a failed index check ends its kernel with a trap
      list(APPEND labels needs-trap)
    endif()
    set(environment ${small_pool})
    if(name MATCHES "leak$") # LeakSanitizer would end the program before checked mode reports
      list(APPEND environment ASAN_OPTIONS=detect_leaks=0)
    endif()
    hipbuf_add_test(planted.${name} ONCE ENVIRONMENT ${environment} LABELS ${labels}
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/judge" $<TARGET_FILE:hipbuf_planted> "${source}" ${name})
  endforeach()
endforeach()
