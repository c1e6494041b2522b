// hipbuf.h as a C program uses it, and as it may misuse it.
#include "checks.h"

static hipbuf_view matrix(hipbuf_buffer buffer, void* address, int64_t rows, int64_t columns) {
  const hipbuf_view v = {buffer, address, 0, sizeof(double), 2, {rows, columns}, {columns, 1}};
  return v;
}

static void copies_and_kernels(hipbuf_stream s, const char* source) {
  const hipbuf_buffer none = {0};
  const hipbuf_buffer_options pooled = {HIPBUF_DEVICE, &s, NULL, "field"};
  const size_t grid[3] = {1, 1, 1}, block[3] = {8, 1, 1};
  const double nine = 9;
  const short n = 6;
  double values[2][3] = {{1, 2, 3}, {4, 5, 6}}, column[2] = {0, 0};
  hipbuf_buffer field;
  hipbuf_program program;
  hipbuf_kernel scale;
  hipbuf_batch batch;
  WORKS(hipbuf_buffer_allocate(6, sizeof(double), &pooled, &field));
  const hipbuf_view host = matrix(none, values, 2, 3), all = matrix(field, NULL, 2, 3),
                    packed = matrix(none, column, 1, 2);
  hipbuf_view middle = all;
  middle.offset = sizeof(double);
  middle.extents[1] = 1;
  WORKS(hipbuf_copy_async(&host, &all, s));
  WORKS(hipbuf_fill_async(&middle, &nine, s));

  WORKS(hipbuf_program_create(source, "-DFACTOR=2", &program));
  WORKS(hipbuf_kernel_create(program, "scale", &scale));
  WORKS(hipbuf_kernel_set_memory(scale, 0, HIPBUF_FLOATING, &all));
  WORKS(hipbuf_kernel_set_value(scale, 1, HIPBUF_SIGNED, &n, sizeof n));
  WORKS(hipbuf_kernel_set_value(scale, 2, HIPBUF_FLOATING, &nine, sizeof nine));
  WORKS(hipbuf_kernel_launch(scale, grid, block, 0, s));
  REFUSED(HIPBUF_USAGE_ERROR, "contiguous", hipbuf_kernel_set_memory(scale, 0, HIPBUF_FLOATING, &middle));
  REFUSED(HIPBUF_USAGE_ERROR, "host memory", hipbuf_kernel_set_memory(scale, 0, HIPBUF_FLOATING, &host));
  REFUSED(HIPBUF_BOUNDS_ERROR, "index -1", hipbuf_kernel_set_value(scale, -1, HIPBUF_BYTES, &n, sizeof n));
  REFUSED(HIPBUF_USAGE_ERROR, "not closed", hipbuf_program_create(source, "-DA='b", &program));

  WORKS(hipbuf_batch_create(&batch));
  WORKS(hipbuf_batch_add(batch, &middle, &packed));
  WORKS(hipbuf_batch_copy(batch, &s));
  WORKS(hipbuf_copy(&all, &host, NULL));
  CHECK((int)values[0][0] == 11 && (int)values[1][2] == 21 && (int)column[0] == 27 && (int)column[1] == 27);
  WORKS(hipbuf_batch_destroy(batch));
  WORKS(hipbuf_kernel_destroy(scale));
  WORKS(hipbuf_program_destroy(program));
  WORKS(hipbuf_buffer_free(field));
}

static void bad_views(void) {
  char bytes[16] = {0};
  hipbuf_buffer b;
  WORKS(hipbuf_buffer_allocate(16, 1, NULL, &b));
  const hipbuf_view host = hipbuf_bytes_at(bytes, 16), all = hipbuf_bytes_of(b, 0, 16);
  hipbuf_view v = hipbuf_bytes_of(b, 1, 16);
  REFUSED(HIPBUF_BOUNDS_ERROR, "from byte 1 to byte 17 of a buffer of 16", hipbuf_copy(&host, &v, NULL));
  v.strides[0] = -1;
  REFUSED(HIPBUF_BOUNDS_ERROR, "from byte -14", hipbuf_copy(&host, &v, NULL));
  v.strides[0] = INT64_MIN;
  REFUSED(HIPBUF_BOUNDS_ERROR, "overflows", hipbuf_copy(&host, &v, NULL));
  v = hipbuf_bytes_of(b, SIZE_MAX, 16);
  REFUSED(HIPBUF_BOUNDS_ERROR, "overflows", hipbuf_fill(&v, bytes, NULL));
  v = hipbuf_bytes_of(b, 0, SIZE_MAX);
  REFUSED(HIPBUF_BOUNDS_ERROR, "the extent -1", hipbuf_fill(&v, bytes, NULL));
  v = hipbuf_bytes_of(b, 0, 8);
  REFUSED(HIPBUF_BOUNDS_ERROR, "shape [16] to one of [8]", hipbuf_copy(&host, &v, NULL));
  v.rank = 16;
  REFUSED(HIPBUF_BOUNDS_ERROR, "rank 16", hipbuf_copy(&host, &v, NULL));
  v = hipbuf_bytes_at(NULL, 16);
  REFUSED(HIPBUF_INVALID_HANDLE, "neither a buffer nor an address", hipbuf_copy(&v, &all, NULL));
  REFUSED(HIPBUF_USAGE_ERROR, "c_test.c:", HIPBUF_AT(hipbuf_copy(NULL, &all, NULL)));
  CHECK(hipbuf_fill(&all, NULL, NULL) == HIPBUF_USAGE_ERROR && strstr(hipbuf_last_error(), "c_test.c") == NULL);
  REFUSED(HIPBUF_BOUNDS_ERROR, "", hipbuf_buffer_allocate(SIZE_MAX, 2, NULL, &b));
  REFUSED(HIPBUF_USAGE_ERROR, "is null", hipbuf_buffer_allocate(1, 1, NULL, NULL));
  WORKS(hipbuf_buffer_free(b));
  REFUSED(HIPBUF_INVALID_HANDLE, "the buffer has been freed", hipbuf_copy(&host, &all, NULL));
}

/* An address inside a pooled buffer counts as that buffer, on another stream and after the free. */
static void addresses_are_tracked(hipbuf_stream home) {
  const hipbuf_buffer_options pooled = {HIPBUF_DEVICE, &home, NULL, NULL};
  const char one = 1, nine = 9;
  char found[16] = {0};
  hipbuf_stream other;
  hipbuf_buffer old, fresh;
  hipbuf_buffer_info info;
  WORKS(hipbuf_stream_create(NULL, 0, 1, &other));
  WORKS(hipbuf_buffer_allocate(16, 1, &pooled, &old));
  WORKS(hipbuf_buffer_describe(old, &info));
  const hipbuf_view inside = hipbuf_bytes_at((char*)info.address + 8, 8), host = hipbuf_bytes_at(found, 16);
  WORKS(hipbuf_fill_async(&inside, &nine, other));
  WORKS(hipbuf_buffer_free(old));
  WORKS(hipbuf_buffer_allocate(16, 1, &pooled, &fresh));
  const hipbuf_view all = hipbuf_bytes_of(fresh, 0, 16);
  WORKS(hipbuf_fill(&all, &one, &home));
  WORKS(hipbuf_stream_destroy(other));
  WORKS(hipbuf_copy(&all, &host, NULL));
  CHECK(found[15] == 1);
  WORKS(hipbuf_buffer_free(fresh));
}

static hipbuf_view list(hipbuf_buffer buffer, void* address, int64_t n) {
  const hipbuf_view v = {buffer, address, 0, sizeof(int), 1, {n}, {1}};
  return v;
}

static void resizing_and_reports(hipbuf_stream s) {
  const hipbuf_buffer none = {0};
  const hipbuf_buffer_options pooled = {HIPBUF_DEVICE, &s, NULL, "growing"};
  int values[3] = {1, 2, 3}, found[2] = {0, 0};
  const char* report = NULL;
  hipbuf_buffer b, old, region;
  WORKS(hipbuf_buffer_allocate(3, sizeof(int), &pooled, &b));
  const hipbuf_view from = list(none, values, 3), to = list(none, found, 2);
  hipbuf_view v = list(old = b, NULL, 3);
  WORKS(hipbuf_copy(&from, &v, NULL));
  WORKS(HIPBUF_AT(hipbuf_buffer_resize(&b, 1024, &s)));
  REFUSED(HIPBUF_INVALID_HANDLE, "freed", hipbuf_buffer_free(old));
  WORKS(hipbuf_memory_report(&report));
  CHECK(strstr(report, "4.0 KiB in 1 buffer on device 0, named \"growing\", from ") && strstr(report, "c_test.c:"));
  REFUSED(HIPBUF_OUT_OF_MEMORY, "named \"growing\"", hipbuf_buffer_resize(&b, (size_t)1 << 42, NULL));
  WORKS(hipbuf_buffer_resize(&b, 2, NULL));
  v = list(b, NULL, 2);
  WORKS(hipbuf_copy(&v, &to, NULL));
  CHECK(found[0] == 1 && found[1] == 2);
  WORKS(hipbuf_buffer_resize(&b, 0, NULL));
  WORKS(hipbuf_buffer_free(b));
  WORKS(hipbuf_buffer_pin(values, 3, sizeof(int), NULL, &region));
  REFUSED(HIPBUF_USAGE_ERROR, "cannot be resized", hipbuf_buffer_resize(&region, 4, NULL));
  WORKS(hipbuf_buffer_free(region));
  WORKS(hipbuf_memory_report(&report));
  CHECK(strcmp(report, "no memory is held\n") == 0);
}

/* A gather and a scatter between allocations that are known by address, as a graph that is timed. */
static void graphs_of_addresses(hipbuf_stream s) {
  const hipbuf_buffer none = {0};
  const hipbuf_buffer_options managed = {HIPBUF_MANAGED, NULL, NULL, NULL};
  int start[8] = {10, 20, 30, 40, 3, 0, 0, 0}, found[8];
  void *memory = NULL, *empty = start;
  double seconds = -1;
  hipbuf_graph graph, second;
  hipbuf_timer timer;
  WORKS(hipbuf_allocate(8, sizeof(int), &managed, &memory));
  const hipbuf_view all = list(none, memory, 8), from = list(none, start, 8), to = list(none, found, 8),
                    values = list(none, memory, 4), indices = list(none, (int*)memory + 4, 2),
                    packed = list(none, (int*)memory + 6, 2);
  WORKS(hipbuf_copy(&from, &all, NULL));
  WORKS(hipbuf_prefetch_async(&all, 0, s));
  REFUSED(HIPBUF_BOUNDS_ERROR, "no device 99", hipbuf_prefetch_async(&all, 99, s));
  REFUSED(HIPBUF_USAGE_ERROR, "managed", hipbuf_prefetch_async(&from, -1, s));
  WORKS(hipbuf_gather(&values, &indices, &packed, &s));
  WORKS(hipbuf_copy(&all, &to, NULL));
  CHECK(found[6] == 40 && found[7] == 10);
  REFUSED(HIPBUF_BOUNDS_ERROR, "40", hipbuf_gather(&values, &packed, &indices, &s));

  const int seven = 7;
  WORKS(hipbuf_graph_begin(s, &graph));
  REFUSED(HIPBUF_USAGE_ERROR, "captured", hipbuf_graph_begin(s, &second));
  REFUSED(HIPBUF_USAGE_ERROR, "has not ended", hipbuf_graph_launch(graph, s));
  WORKS(hipbuf_fill_async(&packed, &seven, s));
  WORKS(hipbuf_graph_end(graph));
  REFUSED(HIPBUF_USAGE_ERROR, "has ended", hipbuf_graph_end(graph));
  WORKS(hipbuf_copy(&all, &to, NULL));
  CHECK(found[6] == 40);
  WORKS(hipbuf_timer_create(&timer));
  WORKS(hipbuf_timer_start(timer, s));
  REFUSED(HIPBUF_USAGE_ERROR, "before it was stopped", hipbuf_timer_seconds(timer, &seconds));
  WORKS(hipbuf_graph_launch(graph, s));
  WORKS(hipbuf_scatter_async(&packed, &indices, &values, s));
  WORKS(hipbuf_timer_stop(timer, s));
  WORKS(hipbuf_timer_seconds(timer, &seconds));
  WORKS(hipbuf_copy(&all, &to, NULL));
  CHECK(seconds >= 0 && found[0] == 7 && found[1] == 20 && found[3] == 7);
  WORKS(hipbuf_timer_destroy(timer));

  REFUSED(HIPBUF_USAGE_ERROR, "not the start", hipbuf_free((int*)memory + 1));
  WORKS(hipbuf_free(memory));
  REFUSED(HIPBUF_USAGE_ERROR, "has been freed", hipbuf_free(memory));
  REFUSED(HIPBUF_HAZARD_ERROR, "freed", hipbuf_graph_launch(graph, s));
  WORKS(hipbuf_graph_destroy(graph));
  WORKS(hipbuf_graph_begin(s, &second));
  WORKS(hipbuf_graph_destroy(second));
  WORKS(hipbuf_stream_synchronize(s));
  WORKS(hipbuf_allocate(0, 1, NULL, &empty));
  CHECK(empty == NULL);
  WORKS(hipbuf_free(empty));
}

/* Only pinned memory can be captured, which shows what an address is taken for each time. */
static void address_pinned_and_unpinned(hipbuf_stream s) {
  const hipbuf_buffer none = {0};
  int values[3] = {1, 2, 3};
  hipbuf_buffer b, region;
  hipbuf_graph graph;
  WORKS(hipbuf_buffer_allocate(3, sizeof(int), NULL, &b));
  const hipbuf_view from = list(none, values, 3), to = list(b, NULL, 3);
  WORKS(hipbuf_buffer_pin(values, 3, sizeof(int), NULL, &region));
  WORKS(hipbuf_graph_begin(s, &graph));
  WORKS(hipbuf_copy_async(&from, &to, s));
  WORKS(hipbuf_graph_destroy(graph));
  WORKS(hipbuf_buffer_free(region));
  WORKS(hipbuf_graph_begin(s, &graph));
  REFUSED(HIPBUF_USAGE_ERROR, "pageable", hipbuf_copy_async(&from, &to, s));
  WORKS(hipbuf_graph_destroy(graph));
  WORKS(hipbuf_buffer_free(b));
}

static void sums_and_loans(hipbuf_stream s) {
  const hipbuf_buffer none = {0};
  int start[6] = {10, 20, 1, 1, 3, 4}, found[6];
  void* address = NULL;
  hipbuf_buffer b;
  hipbuf_loan loan;
  WORKS(hipbuf_buffer_allocate(6, sizeof(int), NULL, &b));
  const hipbuf_view all = list(b, NULL, 6), from = list(none, start, 6), to = list(none, found, 6),
                    values = list(b, NULL, 2);
  hipbuf_view indices = values, packed = values;
  indices.offset = 2 * sizeof(int);
  packed.offset = 4 * sizeof(int);
  WORKS(hipbuf_copy(&from, &all, NULL));
  REFUSED(HIPBUF_USAGE_ERROR, "takes reals", hipbuf_scatter_add(&packed, &indices, &values, HIPBUF_BYTES, NULL));
  WORKS(hipbuf_scatter_add_async(&packed, &indices, &values, HIPBUF_SIGNED, s));
  WORKS(hipbuf_loan_begin(&all, &loan, &address));
  WORKS(hipbuf_loan_end(loan));
  REFUSED(HIPBUF_INVALID_HANDLE, "the loan has been ended", hipbuf_loan_end(loan));
  const hipbuf_view lent = list(none, address, 6);
  WORKS(hipbuf_copy(&lent, &to, NULL));
  CHECK(found[0] == 10 && found[1] == 27);
  WORKS(hipbuf_buffer_free(b));
}

static void bad_handles(hipbuf_stream live) {
  hipbuf_stream s = {0}, successor;
  const hipbuf_event confused = {live.id};
  REFUSED(HIPBUF_INVALID_HANDLE, "the stream is null", hipbuf_stream_synchronize(s));
  WORKS(hipbuf_stream_create(NULL, 0, 0, &s));
  WORKS(hipbuf_stream_destroy(s));
  WORKS(hipbuf_stream_create(NULL, 0, 0, &successor));
  REFUSED(HIPBUF_INVALID_HANDLE, "has been destroyed", hipbuf_stream_destroy(s));
  WORKS(hipbuf_stream_destroy(successor));
  REFUSED(HIPBUF_INVALID_HANDLE, "event", hipbuf_event_synchronize(confused));
  for (int bit = 0; bit < 64; ++bit) {
    s.id = live.id ^ (uint64_t)1 << bit;
    REFUSED(HIPBUF_INVALID_HANDLE, "stream", hipbuf_stream_synchronize(s));
  }
}

int main(int argc, char** argv) {
  hipbuf_stream s;
  CHECK(argc == 2 && strcmp(hipbuf_last_error(), "") == 0);
  WORKS(hipbuf_stream_create("c", 0, 0, &s));
  copies_and_kernels(s, argv[1]);
  bad_views();
  addresses_are_tracked(s);
  resizing_and_reports(s);
  graphs_of_addresses(s);
  address_pinned_and_unpinned(s);
  sums_and_loans(s);
  bad_handles(s);
  WORKS(hipbuf_stream_destroy(s));
  return failures == 0 ? 0 : 1;
}
