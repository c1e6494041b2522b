/// @file
/// The C interface, for C99 and later. Link hipbuf::c.
///
/// Every call gives a status, and one that fails changes nothing. A handle is a small value that may be copied freely;
/// all copies stand for one object until that is destroyed, and are then refused, as a zeroed handle always is. Threads
/// may share handles. A parameter `const hipbuf_stream*` or `const hipbuf_pool*` may be null, for none.
#ifndef HIPBUF_HIPBUF_H
#define HIPBUF_HIPBUF_H

// NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// @name Errors
/// @{

/// How a call ended. The kinds of failure are the exceptions of C++, and one more.
typedef enum hipbuf_status {
  HIPBUF_SUCCESS,        ///< It worked.
  HIPBUF_OUT_OF_MEMORY,  ///< An allocation could not be served.
  HIPBUF_BOUNDS_ERROR,   ///< A size, offset or shape is out of range, overflows or overlaps.
  HIPBUF_USAGE_ERROR,    ///< The call is wrong whatever its sizes.
  HIPBUF_HAZARD_ERROR,   ///< A memory bug in the program, such as a race.
  HIPBUF_COMPILE_ERROR,  ///< A program's source was rejected.
  HIPBUF_HIP_ERROR,      ///< The runtime failed.
  HIPBUF_INVALID_HANDLE  ///< A handle is null, or its object has been destroyed.
} hipbuf_status;

/// The message of the calling thread's last failure, or "". It is valid until its next.
const char* hipbuf_last_error(void);

/// Has errors and checked mode give this as the place of the thread's next call. With a `line` of 0, `file` is any
/// label.
void hipbuf_at(const char* file, unsigned line);

/// Makes a call with its own line as its place: `HIPBUF_AT(hipbuf_copy(&from, &to, NULL))`.
#define HIPBUF_AT(call) (hipbuf_at(__FILE__, __LINE__), (call))

/// @}
/// @name Devices
/// @{

/// What a device is, and what it allows a kernel.
typedef struct hipbuf_device_info {
  char name[256];                  ///< The product name.
  char architecture[256];          ///< The name that compilers know it by.
  size_t free_bytes;               ///< Not allocated by any process.
  size_t total_bytes;              ///< All its memory.
  int capability[2];               ///< The compute capability: major and minor.
  int driver_version[2];           ///< Major and minor.
  int runtime_version[2];          ///< Major and minor.
  size_t warp_size;                ///< Threads that run in step.
  size_t multiprocessors;          ///< Compute units.
  size_t max_threads_per_block;    ///< The most threads in a block.
  size_t shared_memory_per_block;  ///< In bytes.
  size_t max_block[3];             ///< The most threads along each axis of a block.
  size_t max_grid[3];              ///< The most blocks along each axis of a grid.
} hipbuf_device_info;

/// The number of devices, which is 0 with no GPU.
hipbuf_status hipbuf_device_count(int* count);
/// The calling thread's current device, on which new objects are made.
hipbuf_status hipbuf_device_current(int* device);
/// Makes a device the calling thread's current one.
hipbuf_status hipbuf_device_make_current(int device);
/** The same, and for every thread that has not chosen a device. */
hipbuf_status hipbuf_device_make_default(int device);
/// Deals devices out to ranks in turn.
hipbuf_status hipbuf_device_for_rank(int rank, int* device);
/// The same for the rank on this node, as the launcher gives it.
hipbuf_status hipbuf_device_for_local_rank(int* device);
/// Describes a device.
hipbuf_status hipbuf_device_describe(int device, hipbuf_device_info* info);
/// The number that OpenMP's `device` clause knows the same GPU by.
hipbuf_status hipbuf_device_openmp_number(int device, int* number);
/// Waits for all work on a device.
hipbuf_status hipbuf_device_synchronize(int device);
/// Joins the library's threads and gives back all that it keeps for reuse.
hipbuf_status hipbuf_shutdown(void);

/// @}
/// @name Streams, events, timers and graphs
/// @{

/// A stream.
typedef struct hipbuf_stream {
  uint64_t id;  ///< Opaque.
} hipbuf_stream;

/// A point in a stream. One that was never recorded counts as complete.
typedef struct hipbuf_event {
  uint64_t id;  ///< Opaque.
} hipbuf_event;

/// The least and the most urgent priority of the current device. Lower numbers run first.
hipbuf_status hipbuf_stream_priority_range(int* lowest, int* highest);
/// A stream on the current device. `name` may be null.
hipbuf_status hipbuf_stream_create(const char* name, int priority, int non_blocking, hipbuf_stream* stream);
/// Borrows a `hipStream_t` of the current device, which the caller keeps alive. Null is the null stream.
hipbuf_status hipbuf_stream_wrap(void* native, hipbuf_stream* stream);
/// Waits for a stream that was created, and destroys it. A borrowed one is only forgotten.
hipbuf_status hipbuf_stream_destroy(hipbuf_stream stream);
/// The `hipStream_t`.
hipbuf_status hipbuf_stream_native(hipbuf_stream stream, void** native);
/// The device that it runs on.
hipbuf_status hipbuf_stream_device(hipbuf_stream stream, int* device);
/// The priority that the runtime gave it.
hipbuf_status hipbuf_stream_priority(hipbuf_stream stream, int* priority);
/// Its name, which is valid until it is destroyed.
hipbuf_status hipbuf_stream_name(hipbuf_stream stream, const char** name);
/// Whether both stand for the same stream.
hipbuf_status hipbuf_stream_equal(hipbuf_stream a, hipbuf_stream b, int* equal);
/// Waits until all its work is complete.
hipbuf_status hipbuf_stream_synchronize(hipbuf_stream stream);
/// Whether all its work is complete.
hipbuf_status hipbuf_stream_is_done(hipbuf_stream stream, int* done);
/// Makes later work on `stream` come after all that is now queued on `other`.
hipbuf_status hipbuf_stream_wait(hipbuf_stream stream, hipbuf_stream other);
/// Makes later work on `stream` come after the event.
hipbuf_status hipbuf_stream_wait_event(hipbuf_stream stream, hipbuf_event event);
/// Tells checked mode that raw HIP has just had the host wait for the stream.
hipbuf_status hipbuf_stream_declare_wait(hipbuf_stream stream);

/// An event, which takes the device of the stream that it is recorded on.
hipbuf_status hipbuf_event_create(hipbuf_event* event);
/// Destroys it.
hipbuf_status hipbuf_event_destroy(hipbuf_event event);
/// Moves it to the current end of a stream.
hipbuf_status hipbuf_event_record(hipbuf_event event, hipbuf_stream stream);
/// Waits until the work before it is complete.
hipbuf_status hipbuf_event_synchronize(hipbuf_event event);
/// Whether the work before it is complete.
hipbuf_status hipbuf_event_is_done(hipbuf_event event, int* done);
/// The `hipEvent_t`, which is null until it is recorded.
hipbuf_status hipbuf_event_native(hipbuf_event event, void** native);

/// Measures the device's time between two points in streams of one device.
typedef struct hipbuf_timer {
  uint64_t id;  ///< Opaque.
} hipbuf_timer;

/// A timer that has not been started.
hipbuf_status hipbuf_timer_create(hipbuf_timer* timer);
/// Destroys it.
hipbuf_status hipbuf_timer_destroy(hipbuf_timer timer);
/// Starts it, or starts it again, at the current end of a stream.
hipbuf_status hipbuf_timer_start(hipbuf_timer timer, hipbuf_stream stream);
/// Stops it at the current end of a stream. The host does not wait.
hipbuf_status hipbuf_timer_stop(hipbuf_timer timer, hipbuf_stream stream);
/// Waits for both points, and gives the time from start to stop.
hipbuf_status hipbuf_timer_seconds(hipbuf_timer timer, double* seconds);

/// Work that is captured once, and launched as a whole.
typedef struct hipbuf_graph {
  uint64_t id;  ///< Opaque.
} hipbuf_graph;

/// Until `hipbuf_graph_end`, what is queued on `stream` and on streams that wait for it goes into a new graph, and does
/// not run.
hipbuf_status hipbuf_graph_begin(hipbuf_stream stream, hipbuf_graph* graph);
/// Ends the capture. If that fails the streams are usable, and the graph can only be destroyed.
hipbuf_status hipbuf_graph_end(hipbuf_graph graph);
/// Queues its work on any stream of its device, unless a buffer that the work names has been freed.
hipbuf_status hipbuf_graph_launch(hipbuf_graph graph, hipbuf_stream stream);
/// Waits for its last launch, or abandons its capture, and destroys it.
hipbuf_status hipbuf_graph_destroy(hipbuf_graph graph);

/// @}
/// @name Memory
/// @{

/// Where bytes are.
typedef enum hipbuf_memory {
  HIPBUF_DEVICE,   ///< On a device.
  HIPBUF_PINNED,   ///< On the host, where transfers reach them with no wait.
  HIPBUF_MANAGED,  ///< Wherever they are used.
  HIPBUF_PAGEABLE  ///< In ordinary host memory, which the library does not allocate.
} hipbuf_memory;

/// A stream-ordered pool.
typedef struct hipbuf_pool {
  uint64_t id;  ///< Opaque.
} hipbuf_pool;

/// A pool's figures.
typedef struct hipbuf_pool_stats {
  size_t used;      ///< Bytes that live buffers hold.
  size_t reserved;  ///< Bytes held from the runtime, used or idle.
  size_t peak;      ///< The most that was ever reserved.
  size_t hits;      ///< Allocations served from memory that was reserved already.
  size_t misses;    ///< Allocations for which the pool grew.
} hipbuf_pool_stats;

/// A pool on the current device that reserves at most `limit` bytes and keeps at most `max_idle`. SIZE_MAX is no bound.
hipbuf_status hipbuf_pool_create(hipbuf_memory memory, size_t limit, size_t max_idle, hipbuf_pool* pool);
/// The current device's default pool, which cannot be destroyed.
hipbuf_status hipbuf_pool_default(hipbuf_pool* pool);
/// Frees what is idle. Its live buffers stay valid.
hipbuf_status hipbuf_pool_destroy(hipbuf_pool pool);
/// Reserves that many bytes more.
hipbuf_status hipbuf_pool_reserve(hipbuf_pool pool, size_t bytes);
/// Gives back idle memory until at most `keep` bytes are reserved.
hipbuf_status hipbuf_pool_trim(hipbuf_pool pool, size_t keep);
/// Its figures now.
hipbuf_status hipbuf_pool_get_stats(hipbuf_pool pool, hipbuf_pool_stats* stats);

/// An allocation.
typedef struct hipbuf_buffer {
  uint64_t id;  ///< Opaque.
} hipbuf_buffer;

/// How to allocate. All zero, it is `hipMalloc` on the current device.
typedef struct hipbuf_buffer_options {
  hipbuf_memory memory;         ///< Unless there is a pool, which has its own kind.
  const hipbuf_stream* stream;  ///< Device memory is then from the default pool, and valid in this stream's order.
  const hipbuf_pool* pool;      ///< It needs a stream.
  const char* name;             ///< For the memory report and checked mode.
} hipbuf_buffer_options;

/// What a buffer is.
typedef struct hipbuf_buffer_info {
  void* address;         ///< Null if it is empty.
  size_t bytes;          ///< Its size.
  hipbuf_memory memory;  ///< Its kind.
  int device;            ///< The device that it was made on.
} hipbuf_buffer_info;

/// `count` elements of `element` bytes, with no set value. `options` may be null.
hipbuf_status hipbuf_buffer_allocate(size_t count, size_t element, const hipbuf_buffer_options* options,
                                     hipbuf_buffer* buffer);
/// Pins the caller's memory, which must outlive the buffer. `name` may be null.
hipbuf_status hipbuf_buffer_pin(void* address, size_t count, size_t element, const char* name, hipbuf_buffer* buffer);
/// Frees or unpins it. The memory is not reused before the library's work on it is complete.
hipbuf_status hipbuf_buffer_free(hipbuf_buffer buffer);
/// Replaces it by a buffer of `count` elements from the same source, with the elements that fit, and waits. Copies of
/// the old handle are then refused.
hipbuf_status hipbuf_buffer_resize(hipbuf_buffer* buffer, size_t count, const hipbuf_stream* stream);
/// Describes it.
hipbuf_status hipbuf_buffer_describe(hipbuf_buffer buffer, hipbuf_buffer_info* info);
/// Says that work which the caller is about to queue on `stream` uses the buffer through its address.
hipbuf_status hipbuf_buffer_used_on(hipbuf_buffer buffer, hipbuf_stream stream);
/// What any address is in. `device` is -1 for pageable memory.
hipbuf_status hipbuf_identify(const void* address, hipbuf_memory* memory, int* device);

/// Allocates as `hipbuf_buffer_allocate` does, for a program that keeps only the address. That is null for no elements.
hipbuf_status hipbuf_allocate(size_t count, size_t element, const hipbuf_buffer_options* options, void** address);
/// Frees what `hipbuf_allocate` gave. Null is allowed, and any other address is refused.
hipbuf_status hipbuf_free(void* address);

/// Who holds memory: a line for each name and place, the largest first. It is valid until the thread's next report.
hipbuf_status hipbuf_memory_report(const char** text);

/// @}
/// @name Copies and fills
/// Given a stream, a call runs on it and waits for it alone. Given none, it comes after all work on the device's
/// ordinary streams and on its buffers, and waits. An `_async` call only queues, unless the host's side is pageable.
/// @{

/// The most axes of a view.
#define HIPBUF_MAX_RANK 15

/// Elements of a buffer, against whose bounds it is checked, or at an address of any kind.
typedef struct hipbuf_view {
  hipbuf_buffer buffer;              ///< Zero for a view of an address.
  void* address;                     ///< Null for a view of a buffer.
  size_t offset;                     ///< From either to the element at index 0, in bytes.
  size_t element;                    ///< In bytes.
  int rank;                          ///< With 0 axes it is one element.
  int64_t extents[HIPBUF_MAX_RANK];  ///< The length of each axis.
  int64_t strides[HIPBUF_MAX_RANK];  ///< The step along each, in elements.
} hipbuf_view;

/// What a value or an element is, for sums and for checks.
typedef enum hipbuf_type {
  HIPBUF_BYTES,   ///< Anything else. As a kernel's argument it suits any parameter of its size, and bytes any pointer.
  HIPBUF_SIGNED,  ///< A signed integer.
  HIPBUF_UNSIGNED,  ///< An unsigned integer.
  HIPBUF_FLOATING,  ///< A float or a double.
  HIPBUF_COMPLEX    ///< Two of either. As a kernel's argument it is HIPBUF_BYTES.
} hipbuf_type;

/// A view of `bytes` of a buffer from `offset` on.
hipbuf_view hipbuf_bytes_of(hipbuf_buffer buffer, size_t offset, size_t bytes);
/// A view of `bytes` at an address.
hipbuf_view hipbuf_bytes_at(const void* address, size_t bytes);

/// Copies between views with the same size of element and, but for axes of length 1, the same extents.
hipbuf_status hipbuf_copy(const hipbuf_view* from, const hipbuf_view* to, const hipbuf_stream* stream);
/// Queues that.
hipbuf_status hipbuf_copy_async(const hipbuf_view* from, const hipbuf_view* to, hipbuf_stream stream);
/// Sets each element of a view to the one at `value`.
hipbuf_status hipbuf_fill(const hipbuf_view* to, const void* value, const hipbuf_stream* stream);
/// Queues that.
hipbuf_status hipbuf_fill_async(const hipbuf_view* to, const void* value, hipbuf_stream stream);

/// Sets `packed[i] = values[indices[i]]`. The views are contiguous, and in memory that the device reaches. The indices
/// are signed integers in device or managed memory, and count from 0. One that is out of range is skipped, and gives
/// HIPBUF_BOUNDS_ERROR.
hipbuf_status hipbuf_gather(const hipbuf_view* values, const hipbuf_view* indices, const hipbuf_view* packed,
                            const hipbuf_stream* stream);
/// Queues that. A bad index is reported by the stream's next wait.
hipbuf_status hipbuf_gather_async(const hipbuf_view* values, const hipbuf_view* indices, const hipbuf_view* packed,
                                  hipbuf_stream stream);
/// Sets `values[indices[i]] = packed[i]`, and is otherwise as `hipbuf_gather`.
hipbuf_status hipbuf_scatter(const hipbuf_view* packed, const hipbuf_view* indices, const hipbuf_view* values,
                             const hipbuf_stream* stream);
/// Queues that.
hipbuf_status hipbuf_scatter_async(const hipbuf_view* packed, const hipbuf_view* indices, const hipbuf_view* values,
                                   hipbuf_stream stream);
/// Does `values[indices[i]] += packed[i]`, for repeated indices too, and is otherwise as `hipbuf_scatter`. The elements
/// are numbers of 4 or 8 bytes, or complex, and the values are not pinned.
hipbuf_status hipbuf_scatter_add(const hipbuf_view* packed, const hipbuf_view* indices, const hipbuf_view* values,
                                 hipbuf_type type, const hipbuf_stream* stream);
/// Queues that.
hipbuf_status hipbuf_scatter_add_async(const hipbuf_view* packed, const hipbuf_view* indices, const hipbuf_view* values,
                                       hipbuf_type type, hipbuf_stream stream);

/// Memory that code which knows nothing of streams, such as MPI, may use by its address.
typedef struct hipbuf_loan {
  uint64_t id;  ///< Opaque.
} hipbuf_loan;

/// Waits for the library's work on contiguous memory, and keeps it until the loan ends, even if it is freed. Checked
/// mode reports other work on it meanwhile.
hipbuf_status hipbuf_loan_begin(const hipbuf_view* memory, hipbuf_loan* loan, void** address);
/// Ends the loan.
hipbuf_status hipbuf_loan_end(hipbuf_loan loan);

/// Queues the move of managed memory to a device, or for the device -1 to the host. It is a hint.
hipbuf_status hipbuf_prefetch_async(const hipbuf_view* memory, int device, hipbuf_stream stream);

/// Copies that are checked and planned once, and run in one launch, in no order.
typedef struct hipbuf_batch {
  uint64_t id;  ///< Opaque.
} hipbuf_batch;

/// An empty batch.
hipbuf_status hipbuf_batch_create(hipbuf_batch* batch);
/// Destroys it.
hipbuf_status hipbuf_batch_destroy(hipbuf_batch batch);
/// Adds a copy, unless a destination would then overlap any other member.
hipbuf_status hipbuf_batch_add(hipbuf_batch batch, const hipbuf_view* from, const hipbuf_view* to);
/// Makes all its copies.
hipbuf_status hipbuf_batch_copy(hipbuf_batch batch, const hipbuf_stream* stream);
/// Queues them.
hipbuf_status hipbuf_batch_copy_async(hipbuf_batch batch, hipbuf_stream stream);

/// @}
/// @name Kernels compiled at run time
/// @{

/// A source file with its flags.
typedef struct hipbuf_program {
  uint64_t id;  ///< Opaque.
} hipbuf_program;

/// A kernel of a program, with its arguments. It outlives the program.
typedef struct hipbuf_kernel {
  uint64_t id;  ///< Opaque.
} hipbuf_kernel;

/// What one kernel may use, and does use, on the current device.
typedef struct hipbuf_kernel_limits {
  size_t max_threads_per_block;     ///< This may be below the device's.
  size_t max_dynamic_shared_bytes;  ///< What a launch may ask for.
  size_t static_shared_bytes;       ///< Its `__shared__` variables.
  size_t registers;                 ///< For each thread.
} hipbuf_kernel_limits;

/// Reads a source file. `flags` is null, or options for the compiler with blanks between them; quotes keep blanks in
/// one.
hipbuf_status hipbuf_program_create(const char* path, const char* flags, hipbuf_program* program);
/// Destroys it.
hipbuf_status hipbuf_program_destroy(hipbuf_program program);
/// The kernel with that name or C++ name expression, compiled now unless the cache has it.
hipbuf_status hipbuf_kernel_create(hipbuf_program program, const char* name, hipbuf_kernel* kernel);
/// Destroys it.
hipbuf_status hipbuf_kernel_destroy(hipbuf_kernel kernel);
/// Its limits.
hipbuf_status hipbuf_kernel_get_limits(hipbuf_kernel kernel, hipbuf_kernel_limits* limits);
/// Sets the argument at `index`, from 0, to a copy of a value of `size` bytes.
hipbuf_status hipbuf_kernel_set_value(hipbuf_kernel kernel, int index, hipbuf_type type, const void* value,
                                      size_t size);
/// Sets it to contiguous memory that the device reaches, for a pointer or a `device_span`.
hipbuf_status hipbuf_kernel_set_memory(hipbuf_kernel kernel, int index, hipbuf_type type, const hipbuf_view* memory);
/// Checks the arguments against the parameters, and queues `grid` blocks of `block` threads.
hipbuf_status hipbuf_kernel_launch(hipbuf_kernel kernel, const size_t grid[3], const size_t block[3],
                                   size_t shared_bytes, hipbuf_stream stream);

/// @}

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming)

#endif
