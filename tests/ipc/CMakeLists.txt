hipbuf_add_catch_program(ipc_tests PLAIN SOURCES ipc_test.cpp)
set_property(TEST ipc.checked APPEND PROPERTY LABELS needs-ipc) # a free copies the guard zones of what was shared
