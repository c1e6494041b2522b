cmake_minimum_required(VERSION 3.21...4.0)
project(heat LANGUAGES CXX)

find_package(hipbuf REQUIRED)
hipbuf_enable_kernels()
hipbuf_enable_mpi()

add_library(heat_solver STATIC)
hipbuf_kernel_sources(heat_solver solver.cpp)
target_include_directories(heat_solver PUBLIC .)
target_link_libraries(heat_solver PUBLIC hipbuf::compiled hipbuf::mpi)

add_executable(heat main.cpp)
target_link_libraries(heat PRIVATE heat_solver)

enable_testing()
# heat_test(<name> <ranks> <argument>...). The size 11 divides by neither 2 nor 3.
function(heat_test name ranks)
  add_test(NAME example.heat.${name} COMMAND
    "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:heat> ${ARGN})
  # Open MPI 4 and 5 would refuse more ranks than cores, and the root user of a container.
  set_property(TEST example.heat.${name} PROPERTY ENVIRONMENT HIPBUF_SIM_DEVICES=4
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
endfunction()

heat_test(1_rank 1 11 --verify)
heat_test(3_ranks 3 11 --verify)
heat_test(8_ranks 8 11 --verify)
heat_test(coarsest_grid 5 4 --verify) # which leaves one rank no cells
heat_test(decayed_wave 1 8 --steps 200 --verify)
heat_test(help 3 --help)
set_tests_properties(example.heat.help PROPERTIES FAIL_REGULAR_EXPRESSION "usage:.*usage:")
