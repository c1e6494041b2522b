! The Fortran interface. docs/fortran.md describes it. The modules that it gathers may change.
module hipbuf
  use hipbuf_arrays, only: hipbuf_array
  use hipbuf_batches
  use hipbuf_calls, only: hipbuf_place, hipbuf_out_of_memory, hipbuf_bounds_error, hipbuf_usage_error, &
                          hipbuf_hazard_error, hipbuf_compile_error, hipbuf_hip_error, hipbuf_invalid_handle
  use hipbuf_devices
  use hipbuf_gathers
  use hipbuf_graphs
  use hipbuf_loans
  use hipbuf_pointers
  use hipbuf_pools
  use hipbuf_programs
  use hipbuf_scopes, only: hipbuf_scope
  use hipbuf_streams
  use hipbuf_timers
  use hipbuf_transfers
  implicit none
  private :: id_of_pool, id_of_stream
end module
