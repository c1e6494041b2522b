# What takes a whole process to test: how it ends, a reset of the device, and a machine with no GPU.
# A program fails by its exit status, or by an error that the default handler prints.
function(add_process_test name)
  hipbuf_add_test(process.${name} ${ARGN})
  set_tests_properties(process.${name} process.${name}.checked PROPERTIES FAIL_REGULAR_EXPRESSION "hipbuf: ")
endfunction()

hipbuf_add_program(process_ending SOURCES ending.cpp)
foreach(way return exit fork)
  add_process_test(${way} COMMAND process_ending ${way} ENVIRONMENT HIPBUF_STAGING=1)
endforeach()

hipbuf_add_program(process_globals SOURCES globals.cpp)
add_process_test(globals COMMAND process_globals)

# The tunables have glibc overwrite all that is freed, so that a runtime which reads it fails every time.
hipbuf_add_program(process_streams_at_exit SOURCES streams_at_exit.cpp)
foreach(way return exit)
  add_process_test(streams_at_exit.${way} COMMAND process_streams_at_exit ${way}
    ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0:glibc.malloc.perturb=165)
endforeach()

hipbuf_add_program(process_reset PLAIN SOURCES reset.cpp)
add_process_test(reset COMMAND process_reset ENVIRONMENT HIPBUF_STAGING=1)

hipbuf_add_program(process_no_gpu PLAIN SOURCES no_gpu.cpp)
add_process_test(no_gpu COMMAND process_no_gpu
  ENVIRONMENT HIPBUF_SIM_DEVICES=0 HIP_VISIBLE_DEVICES=-1 CUDA_VISIBLE_DEVICES=-1)

hipbuf_add_program(process_lost_work SOURCES lost_work.cpp)
set(judge "${CMAKE_CURRENT_SOURCE_DIR}/expect-failure")
set(program $<TARGET_FILE:process_lost_work>)
hipbuf_add_test(process.lost.callback COMMAND "${judge}" "the checkpoint failed" ${program} callback)
hipbuf_add_test(process.lost.gather COMMAND "${judge}" "lost_work.cpp:[0-9]+: .*index" ${program} gather)
hipbuf_add_test(process.lost.stale_struct LABELS needs-trap
  COMMAND "${judge}" "launch at .*lost_work.cpp:[0-9]+ was given a stale view" ${program} stale_struct)
