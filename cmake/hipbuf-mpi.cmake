# hipbuf_enable_mpi()
#
# Finds MPI, and defines hipbuf::mpi, hipbuf::c_mpi and, if there is hipbuf::fortran, hipbuf::fortran_mpi.
function(hipbuf_enable_mpi)
  if(NOT TARGET MPI::MPI_CXX)
    set(MPI_CXX_SKIP_MPICXX ON)
    find_package(MPI 3.1 REQUIRED COMPONENTS CXX)
  endif()

  if(NOT TARGET hipbuf::mpi)
    add_library(hipbuf::mpi INTERFACE IMPORTED GLOBAL)
    target_link_libraries(hipbuf::mpi INTERFACE hipbuf::hipbuf MPI::MPI_CXX $<TARGET_NAME_IF_EXISTS:hipbuf::kernels>)

    hipbuf_detail_add_library(hipbuf_c_mpi "${hipbuf_BINDINGS_DIR}/mpi/c.cpp" "${hipbuf_BINDINGS_DIR}/mpi/fortran.cpp")
    set_target_properties(hipbuf_c_mpi PROPERTIES UNITY_BUILD ON
      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
    target_link_libraries(hipbuf_c_mpi PRIVATE hipbuf::c hipbuf::rtc_compiled MPI::MPI_CXX)
    add_library(hipbuf::c_mpi INTERFACE IMPORTED GLOBAL)
    target_link_libraries(hipbuf::c_mpi INTERFACE hipbuf_c_mpi hipbuf::c MPI::MPI_CXX)
  endif()

  if(TARGET hipbuf::fortran AND NOT TARGET hipbuf::fortran_mpi)
    get_target_property(modules hipbuf_fortran Fortran_MODULE_DIRECTORY)
    hipbuf_detail_add_library(hipbuf_fortran_mpi "${hipbuf_BINDINGS_DIR}/mpi/hipbuf_mpi.f90")
    set_target_properties(hipbuf_fortran_mpi PROPERTIES Fortran_MODULE_DIRECTORY "${modules}" Fortran_FORMAT FREE)
    target_compile_options(hipbuf_fortran_mpi PRIVATE $<$<Fortran_COMPILER_ID:GNU>:-frecursive>)
    target_link_libraries(hipbuf_fortran_mpi PRIVATE hipbuf_c_mpi hipbuf::fortran)
    add_library(hipbuf::fortran_mpi INTERFACE IMPORTED GLOBAL)
    target_link_libraries(hipbuf::fortran_mpi INTERFACE hipbuf_fortran_mpi hipbuf::fortran)
  endif()
endfunction()
