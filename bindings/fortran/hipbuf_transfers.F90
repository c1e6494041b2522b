! Copies between any two variables, pointers to device memory or hipbuf_arrays, or sections of them.
#include "operands.inc"
module hipbuf_transfers
  use, intrinsic :: iso_c_binding
  use hipbuf_calls
  use hipbuf_operands
  use hipbuf_streams
  implicit none
  private
  public :: hipbuf_transfer

  interface hipbuf_transfer
#ifdef __GFORTRAN__
    module procedure transfer_to_any
#else
    module procedure EACH_DESTINATION
#endif
  end interface

  interface
    integer(c_int) function hipbuf_f_transfer(from, to, stream, async) bind(c)
      import
      type(array_state), intent(in) :: from, to
      integer(c_int64_t), value :: stream
      logical(c_bool), value :: async
    end function
  end interface

contains

  subroutine transfer_to_any(source, destination, stream, async, at, stat, errmsg)
    OPERAND, intent(in), target :: source(..)
    OPERAND, target :: destination(..)
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    TEXT, intent(in), optional :: at
    integer, intent(out), optional :: stat
    TEXT, intent(inout), optional :: errmsg
    type(array_state) :: from, to
    integer(c_int) :: status

    if (present(at)) call place_call(at)
    status = describe(source, from)
    if (status == 0) status = describe(destination, to)
    if (status == 0) status = hipbuf_f_transfer(from, to, id_of_stream(stream), is_set(async))
    call end_call(status, stat, errmsg)
  end subroutine

#ifndef __GFORTRAN__
#define WITH_DESTINATION(name, declaration) \
  subroutine name(source, destination, stream, async, at, stat, errmsg); \
    class(*), intent(in), target :: source(..); \
    declaration; \
    type(hipbuf_stream), intent(in), optional :: stream; \
    logical, intent(in), optional :: async; \
    character(*), intent(in), optional :: at; \
    integer, intent(out), optional :: stat; \
    character(*), intent(inout), optional :: errmsg; \
    call transfer_to_any(source, destination, stream, async, at, stat, errmsg); \
  end subroutine
#include "each_destination.inc"
#endif
end module
