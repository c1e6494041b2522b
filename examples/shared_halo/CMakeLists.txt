cmake_minimum_required(VERSION 3.21...4.0)
project(shared_halo LANGUAGES CXX)

find_package(hipbuf REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
hipbuf_enable_kernels()

# The device compiler sees no MPI.
add_library(shared_halo_strip STATIC)
hipbuf_kernel_sources(shared_halo_strip strip.cpp)
target_link_libraries(shared_halo_strip PUBLIC hipbuf::compiled)

add_executable(shared_halo main.cpp)
target_link_libraries(shared_halo PRIVATE shared_halo_strip MPI::MPI_CXX)

enable_testing()
foreach(ranks 1 3)
  add_test(NAME example.shared_halo.${ranks} COMMAND
    "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:shared_halo>)
  # Open MPI 4 and 5 would refuse more ranks than cores, and the root user of a container.
  set_property(TEST example.shared_halo.${ranks} PROPERTY ENVIRONMENT
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
endforeach()
