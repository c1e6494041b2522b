# Benchmarks of whole applications, and of the Fortran module.
if(TARGET heat_solver)
  hipbuf_add_program(heat_benchmark SOURCES heat_benchmark.cpp LIBRARIES heat_solver benchmark::benchmark)
endif()

if(TARGET hipbuf::fortran)
  hipbuf_add_program(fortran_benchmark PLAIN SOURCES fortran_benchmark.cpp LIBRARIES hipbuf::fortran benchmark::benchmark)
  target_sources(fortran_benchmark PRIVATE halo.f90 small_calls.f90)
endif()
