cmake_minimum_required(VERSION 3.21...4.0)
project(pencils LANGUAGES Fortran CXX)

find_package(hipbuf REQUIRED)
hipbuf_enable_kernels()
hipbuf_enable_mpi()
find_package(MPI REQUIRED COMPONENTS Fortran)

add_executable(pencils main.f90)
target_link_libraries(pencils PRIVATE hipbuf::fortran_mpi MPI::MPI_Fortran)

enable_testing()
foreach(ranks 1 3 8)
  add_test(NAME example.pencils.${ranks} COMMAND
    "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:pencils>
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  # Open MPI 4 and 5 would refuse more ranks than cores, and the root user of a container.
  set_property(TEST example.pencils.${ranks} PROPERTY ENVIRONMENT
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
endforeach()
