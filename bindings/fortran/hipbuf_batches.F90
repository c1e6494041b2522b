! Many copies in one launch.
#include "operands.inc"
module hipbuf_batches
  use, intrinsic :: iso_c_binding
  use hipbuf_calls
  use hipbuf_operands
  use hipbuf_streams
  implicit none
  private
  public :: hipbuf_copy_batch

  !> Copies that are checked and planned once, and have no order among themselves. The first `add` makes it.
  type :: hipbuf_copy_batch
    private
    type(handle) :: h
  contains
    procedure :: copy, destroy
#ifdef __GFORTRAN__
    procedure :: add => add_to_any
#else
    procedure, private :: EACH_DESTINATION
    generic :: add => EACH_DESTINATION
#endif
  end type

  interface
    integer(c_int) function c_batch_destroy(object) bind(c, name='hipbuf_batch_destroy')
      import
      type(handle), value :: object
    end function
    integer(c_int) function hipbuf_f_batch_add(batch, from, to) bind(c)
      import
      type(handle), intent(inout) :: batch
      type(array_state), intent(in) :: from, to
    end function
    integer(c_int) function hipbuf_f_batch_copy(batch, stream, async) bind(c)
      import
      type(handle), value :: batch
      integer(c_int64_t), value :: stream
      logical(c_bool), value :: async
    end function
  end interface

contains

  !> Adds a copy between whatever hipbuf_transfer takes. A variable must be a target, and outlive the batch.
  subroutine add_to_any(self, source, destination, at, stat, errmsg)
    class(hipbuf_copy_batch), intent(inout) :: self
    OPERAND, intent(in), target :: source(..)
    OPERAND, target :: destination(..)
    TEXT, intent(in), optional :: at
    integer, intent(out), optional :: stat
    TEXT, intent(inout), optional :: errmsg
    type(array_state) :: from, to
    integer(c_int) :: status

    if (present(at)) call place_call(at)
    status = describe(source, from)
    if (status == 0) status = describe(destination, to)
#ifndef __GFORTRAN__
    ! Only gfortran's descriptor shows a temporary, which would be gone when the batch runs.
    if (status == 0 .and. from%mark == 0) from%doubts = ior(from%doubts, unsure_place)
#endif
    if (status == 0) status = hipbuf_f_batch_add(self%h, from, to)
    call end_call(status, stat, errmsg)
  end subroutine

#ifndef __GFORTRAN__
#define WITH_DESTINATION(name, declaration) \
  subroutine name(self, source, destination, at, stat, errmsg); \
    class(hipbuf_copy_batch), intent(inout) :: self; \
    class(*), intent(in), target :: source(..); \
    declaration; \
    character(*), intent(in), optional :: at; \
    integer, intent(out), optional :: stat; \
    character(*), intent(inout), optional :: errmsg; \
    call add_to_any(self, source, destination, at, stat, errmsg); \
  end subroutine
#include "each_destination.inc"
#endif

  !> Makes all its copies, ordered as a single one is. With none added it does nothing.
  subroutine copy(self, stream, async, at, stat, errmsg)
    class(hipbuf_copy_batch), intent(in) :: self
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(stat)) stat = 0
    if (self%h%id == 0) return
    if (present(at)) call set_place(at)
    call report(hipbuf_f_batch_copy(self%h, id_of_stream(stream), is_set(async)), stat, errmsg)
  end subroutine

  !> Leaves the batch empty, which waits for the device if it has run.
  subroutine destroy(self, stat, errmsg)
    class(hipbuf_copy_batch), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = 0
    if (self%h%id /= 0) status = c_batch_destroy(self%h)
    call report_destroyed(self%h, status, stat, errmsg)
  end subroutine
end module
