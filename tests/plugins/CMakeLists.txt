# A plug-in that is loaded and unloaded, by a host that shares its state with it and by one that does not.
# g++ would mark the plug-in as never to be unloaded, which clang does not.
add_library(plugin MODULE)
hipbuf_plain_sources(plugin plugin.cpp)
target_compile_options(plugin PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
target_compile_options(plugin PRIVATE -UHIPBUF_COMPILED) # so the host may be of the other kind
target_link_libraries(plugin PRIVATE hipbuf::hipbuf)

add_library(plugin_host OBJECT)
hipbuf_plain_sources(plugin_host host.cpp)
target_include_directories(plugin_host PRIVATE ..)
target_link_libraries(plugin_host PUBLIC hipbuf::hipbuf ${CMAKE_DL_LIBS})

foreach(state shared own)
  add_executable(plugin_host_${state})
  target_link_libraries(plugin_host_${state} PRIVATE plugin_host)
  add_dependencies(plugin_host_${state} plugin)
  set(command plugin_host_${state} $<TARGET_FILE:plugin>)
  hipbuf_add_test(plugins.${state} COMMAND ${command} ${state} ENVIRONMENT HIPBUF_STAGING=1)
  set_tests_properties(plugins.${state} plugins.${state}.checked PROPERTIES FAIL_REGULAR_EXPRESSION "hipbuf: ")

  # The host runs to its end, and only then is the leak reported and the status changed.
  hipbuf_add_test(plugins.${state}.leak ONCE ENVIRONMENT HIPBUF_CHECK=1 LABELS checked
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/expect-leak" $<TARGET_FILE:plugin_host_${state}> $<TARGET_FILE:plugin>)
endforeach()
# The records of a state are never freed, so an unloaded plug-in leaves its own on the heap.
set_property(TEST plugins.own APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
set_target_properties(plugin_host_shared PROPERTIES ENABLE_EXPORTS ON)
