if(NOT hipbuf_has_MPI)
  return()
endif()

# hipbuf_add_mpi_test(<name> <ranks> <target> <argument>...)
function(hipbuf_add_mpi_test name ranks target)
  hipbuf_add_test(mpi.${name} LABELS mpi
    COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:${target}> ${ARGN}
    # Open MPI 4 and 5 would refuse more ranks than cores, and the root user of a container.
    ENVIRONMENT HIPBUF_SIM_DEVICES=4 OMPI_MCA_rmaps_base_oversubscribe=1
      PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
  set_tests_properties(mpi.${name} mpi.${name}.checked PROPERTIES PROCESSORS ${ranks} # ranks spin while they wait
    ENVIRONMENT_MODIFICATION "LSAN_OPTIONS=path_list_append:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp'")
endfunction()

set(sources world.cpp boxes_test.cpp plans_test.cpp mistakes_test.cpp)
if(hipbuf_PLATFORM STREQUAL "sim")
  list(APPEND sources failures_test.cpp)
endif()
hipbuf_add_program(mpi_tests SOURCES ${sources} LIBRARIES hipbuf::mpi Catch2::Catch2WithMain)
hipbuf_add_test(mpi.boxes ONCE LABELS mpi COMMAND mpi_tests --filenames-as-tags "[#boxes_test]" ${catch_fail_if_empty})
foreach(ranks 1 2 3 8)
  hipbuf_add_mpi_test(${ranks}_ranks ${ranks} mpi_tests --order decl --filenames-as-tags "~[#boxes_test]")
endforeach()

if(hipbuf_has_C)
  add_executable(mpi_c_tests c_test.c)
  set_target_properties(mpi_c_tests PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_include_directories(mpi_c_tests PRIVATE ..)
  target_link_libraries(mpi_c_tests PRIVATE hipbuf::c_mpi)
  hipbuf_add_mpi_test(c.1_rank 1 mpi_c_tests)
  hipbuf_add_mpi_test(c.3_ranks 3 mpi_c_tests)
endif()

if(hipbuf_has_C AND hipbuf_has_Fortran)
  add_executable(mpi_fortran_tests fortran_test.f90 fortran_world.c)
  target_link_libraries(mpi_fortran_tests PRIVATE fortran_checks hipbuf::fortran_mpi MPI::MPI_CXX)
  hipbuf_add_mpi_test(fortran.1_rank 1 mpi_fortran_tests)
  hipbuf_add_mpi_test(fortran.3_ranks 3 mpi_fortran_tests)
endif()
