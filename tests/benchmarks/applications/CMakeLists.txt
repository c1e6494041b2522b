# Benchmarks of whole applications, and of the Fortran module.
if(HIPBUF_BUILD_EXAMPLES AND hipbuf_has_MPI)
  hipbuf_add_program(heat_benchmark SOURCES heat_benchmark.cpp LIBRARIES heat_solver benchmark::benchmark)
endif()

if(hipbuf_has_MPI)
  hipbuf_add_program(mpi_benchmark SOURCES mpi_benchmark.cpp LIBRARIES hipbuf::mpi benchmark::benchmark)
endif()

if(hipbuf_has_Fortran)
  hipbuf_add_program(fortran_benchmark PLAIN SOURCES fortran_benchmark.cpp LIBRARIES hipbuf::fortran benchmark::benchmark)
  target_sources(fortran_benchmark PRIVATE halo.f90 small_calls.f90)
endif()
