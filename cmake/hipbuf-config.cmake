# The package of a checkout, for -Dhipbuf_DIR=<checkout>/cmake. An install has its own, from installed-config.cmake.in.
get_filename_component(hipbuf_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../include" ABSOLUTE)
get_filename_component(hipbuf_BINDINGS_DIR "${CMAKE_CURRENT_LIST_DIR}/../bindings" ABSOLUTE)
include("${CMAKE_CURRENT_LIST_DIR}/hipbuf-package.cmake")
