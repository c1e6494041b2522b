// Starts MPI for a Fortran compiler that MPI's own modules may not suit.
#include <mpi.h>
#include <stddef.h>

MPI_Fint start_world(int* rank, int* ranks) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, ranks);
  return MPI_Comm_c2f(MPI_COMM_WORLD);
}

void end_world(void) { MPI_Finalize(); }
