# Benchmarks of the examples' own code.
if(TARGET heat_solver)
  hipbuf_add_program(heat_benchmark SOURCES heat_benchmark.cpp LIBRARIES heat_solver benchmark::benchmark)
endif()

if(TARGET gpu_arrays)
  hipbuf_add_program(fortran_benchmark PLAIN SOURCES fortran_benchmark.cpp LIBRARIES gpu_arrays benchmark::benchmark)
  target_sources(fortran_benchmark PRIVATE halo.f90)
endif()
