// interop/mpi.h as a C program uses it, and as one rank may misuse it.
#include <hipbuf/interop/mpi.h>

#include "c/checks.h"

static int rank, ranks;
static hipbuf_stream s;

static hipbuf_field line_of(int* values, int64_t n) {
  const hipbuf_field field = {{{0}, values, 0, sizeof(int), 2, {1, n}, {n, 1}}, HIPBUF_SIGNED};
  return field;
}

static void halos(void) {
  const int previous = (rank + ranks - 1) % ranks, next = (rank + 1) % ranks;
  const hipbuf_box mine = {2, {0, (int64_t)2 * rank}, {1, 2}};
  const hipbuf_halo_options options = {{0, 1}, {0, 1}, 0};
  int values[4] = {-1, 10 * rank, 10 * rank + 1, -1};
  const hipbuf_field field = line_of(values, 4);
  const char* transport = "";
  hipbuf_plan halo;
  REFUSED(HIPBUF_USAGE_ERROR, "the options is null",
          hipbuf_halo_create(MPI_COMM_WORLD, &mine, rank == 0 ? NULL : &options, &halo));
  WORKS(hipbuf_halo_create(MPI_COMM_WORLD, &mine, &options, &halo));
  WORKS(hipbuf_plan_transport(halo, &transport));
  CHECK((strcmp(transport, "none") == 0) == (ranks == 1));
  REFUSED(HIPBUF_USAGE_ERROR, "the fields is null", hipbuf_plan_run(halo, rank == 0 ? NULL : &field, 1, s));
  REFUSED(HIPBUF_USAGE_ERROR, "only an exchange", hipbuf_exchange_send(halo, &field, 0));

  WORKS(hipbuf_plan_start(halo, &field, 1, s));
  WORKS(hipbuf_plan_finish(halo, s));
  WORKS(hipbuf_stream_synchronize(s));
  CHECK(values[0] == 10 * previous + 1 && values[3] == 10 * next);
  WORKS(hipbuf_halo_sum(halo, &field, 1, s));
  WORKS(hipbuf_stream_synchronize(s));
  CHECK(values[1] == 20 * rank && values[2] == 20 * rank + 2);
  WORKS(hipbuf_plan_destroy(halo));
  REFUSED(HIPBUF_INVALID_HANDLE, "has been destroyed", hipbuf_plan_run(halo, &field, 1, s));
}

static void redistributions_and_exchanges(void) {
  const hipbuf_box before = {2, {0, rank}, {1, 1}}, after = {2, {0, ranks - 1 - rank}, {1, 1}};
  int from = rank, to = -1;
  const hipbuf_field pair[2] = {line_of(&from, 1), line_of(&to, 1)};
  hipbuf_plan plan;
  WORKS(hipbuf_redistribution_create(MPI_COMM_WORLD, &before, &after, &plan));
  REFUSED(HIPBUF_USAGE_ERROR, "pairs of fields", hipbuf_plan_run(plan, pair, 1, s));
  REFUSED(HIPBUF_USAGE_ERROR, "only a halo", hipbuf_halo_sum(plan, pair, 2, s));
  WORKS(hipbuf_plan_run(plan, pair, 2, s));
  WORKS(hipbuf_stream_synchronize(s));
  CHECK(to == ranks - 1 - rank);
  WORKS(hipbuf_plan_destroy(plan));

  WORKS(hipbuf_exchange_create(MPI_COMM_WORLD, &plan));
  WORKS(hipbuf_exchange_send(plan, &pair[0], (rank + ranks - 1) % ranks));
  WORKS(hipbuf_exchange_receive(plan, &pair[1], (rank + 1) % ranks));
  WORKS(hipbuf_plan_run(plan, NULL, 0, s));
  WORKS(hipbuf_stream_synchronize(s));
  CHECK(to == (rank + 1) % ranks);
  WORKS(hipbuf_plan_destroy(plan));
}

int main(void) {
  hipbuf_plan early;
  REFUSED(HIPBUF_USAGE_ERROR, "MPI_Init", hipbuf_exchange_create(MPI_COMM_WORLD, &early));
  WORKS(hipbuf_stream_create(NULL, 0, 0, &s));
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  halos();
  redistributions_and_exchanges();
  MPI_Finalize();
  WORKS(hipbuf_stream_destroy(s));
  return failures == 0 ? 0 : 1;
}
