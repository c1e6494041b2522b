/// @file
/// Exchanges between MPI ranks, for C. Link hipbuf::c_mpi. The rules are those of mpi.hpp and of hipbuf.h.
#ifndef HIPBUF_INTEROP_MPI_H
#define HIPBUF_INTEROP_MPI_H

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C
#include <hipbuf/hipbuf.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/// A halo, a redistribution or an exchange. Threads take turns with one.
typedef struct hipbuf_plan {
  uint64_t id;  ///< Opaque.
} hipbuf_plan;

/// A rank's part of the whole index space. Messages are packed with its last axis the fastest.
typedef struct hipbuf_box {
  int rank;                          ///< The number of axes.
  int64_t first[HIPBUF_MAX_RANK];    ///< The lowest index along each.
  int64_t extents[HIPBUF_MAX_RANK];  ///< The number of cells along each.
} hipbuf_box;

/// Which ghost cells a halo fills.
typedef struct hipbuf_halo_options {
  int64_t width[HIPBUF_MAX_RANK];  ///< The ghost cells on each side, by axis.
  int periodic[HIPBUF_MAX_RANK];   ///< Ghost cells outside an axis with 0 here are left alone.
  int without_corners;             ///< If set, only the ghost cells straight off a face are filled.
} hipbuf_halo_options;

/// An array and its type, which ranks compare and a sum needs.
typedef struct hipbuf_field {
  hipbuf_view view;  ///< Its memory.
  hipbuf_type type;  ///< What its elements are.
} hipbuf_field;

/// Collective. Its fields are views of the box with its ghost cells.
hipbuf_status hipbuf_halo_create(MPI_Comm comm, const hipbuf_box* mine, const hipbuf_halo_options* options,
                                 hipbuf_plan* plan);
/// Collective. Its fields are pairs: a view of the box before, and one of the box after.
hipbuf_status hipbuf_redistribution_create(MPI_Comm comm, const hipbuf_box* before, const hipbuf_box* after,
                                           hipbuf_plan* plan);
/// Collective. It takes no fields at a start, but those that were added before the first.
hipbuf_status hipbuf_exchange_create(MPI_Comm comm, hipbuf_plan* plan);
/// Adds a section to send to a rank. A pair of ranks matches them in order.
hipbuf_status hipbuf_exchange_send(hipbuf_plan plan, const hipbuf_field* section, int rank);
/// Adds one to receive.
hipbuf_status hipbuf_exchange_receive(hipbuf_plan plan, const hipbuf_field* section, int rank);

/// Queues the packing of `count` fields.
hipbuf_status hipbuf_plan_start(hipbuf_plan plan, const hipbuf_field* fields, size_t count, hipbuf_stream stream);
/// Waits for the messages, and queues the rest.
hipbuf_status hipbuf_plan_finish(hipbuf_plan plan, hipbuf_stream stream);
/// Both.
hipbuf_status hipbuf_plan_run(hipbuf_plan plan, const hipbuf_field* fields, size_t count, hipbuf_stream stream);
/// The reverse of a halo's run: adds each ghost cell to the cell that it mirrors.
hipbuf_status hipbuf_halo_sum(hipbuf_plan plan, const hipbuf_field* fields, size_t count, hipbuf_stream stream);
/// How this rank's messages travel, as `HIPBUF_MPI` spells it, or "none". The text lasts.
hipbuf_status hipbuf_plan_transport(hipbuf_plan plan, const char** text);
/// Destroys it. This waits for no other rank, and may come after `MPI_Finalize`.
hipbuf_status hipbuf_plan_destroy(hipbuf_plan plan);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif
