# Provides Catch2::Catch2WithMain: the installed Catch2, 3 or 2.13, or else one fetched into the build folder.
find_package(Catch2 QUIET)

if(NOT Catch2_FOUND)
  set(HIPBUF_CATCH2_URL https://github.com/catchorg/Catch2/releases/download/v2.13.10/catch.hpp
    CACHE STRING "Where to get the single header of Catch2 2.13.10")
  set(sha256 3725c0f0a75f376a5005dde31ead0feb8f7da7507644c201b814443de8355170)
  set(folder "${PROJECT_BINARY_DIR}/catch2")
  set(header "${folder}/usr/include/catch2/catch.hpp")

  if(NOT EXISTS "${header}")
    message(STATUS "Catch2 is not installed; getting it into ${folder}")
    # EXPECTED_HASH would make an unreachable server a fatal error.
    file(DOWNLOAD "${HIPBUF_CATCH2_URL}" "${folder}/download" TLS_VERIFY ON TIMEOUT 30 STATUS status)
    file(SHA256 "${folder}/download" received)
    if(received STREQUAL sha256)
      file(MAKE_DIRECTORY "${folder}/usr/include/catch2")
      file(RENAME "${folder}/download" "${header}")
    else()
      execute_process(COMMAND sh -c "apt-get download catch2 && dpkg -x catch2_*.deb ." WORKING_DIRECTORY "${folder}")
    endif()
  endif()

  if(EXISTS "${header}")
    set(Catch2_VERSION 2.13)
    add_library(Catch2::Catch2 INTERFACE IMPORTED)
    target_include_directories(Catch2::Catch2 INTERFACE "${folder}/usr/include")
  else() # a newer distribution's package holds Catch2 3
    find_package(Catch2 QUIET PATHS "${folder}/usr" NO_DEFAULT_PATH)
  endif()
  if(NOT TARGET Catch2::Catch2)
    message(FATAL_ERROR "The tests need Catch2 3 or 2.13. It is not installed, the download failed (${status}), and "
      "apt could not supply it. Install it, or configure with -DHIPBUF_BUILD_TESTS=OFF.")
  endif()
endif()

if(Catch2_VERSION VERSION_LESS 3)
  set(catch_fail_if_empty --warn NoTests) # as Catch2 3 does unasked
endif()

if(NOT TARGET Catch2::Catch2WithMain)
  file(CONFIGURE OUTPUT catch_main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(hipbuf_catch_main STATIC)
  hipbuf_plain_sources(hipbuf_catch_main "${CMAKE_CURRENT_BINARY_DIR}/catch_main.cpp")
  target_link_libraries(hipbuf_catch_main PUBLIC Catch2::Catch2)
  add_library(Catch2::Catch2WithMain ALIAS hipbuf_catch_main)
endif()
