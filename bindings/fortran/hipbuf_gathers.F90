! Moving elements by a list of indices, which is what a vector subscript does on the host.
#include "operands.inc"
module hipbuf_gathers
  use, intrinsic :: iso_c_binding
  use hipbuf_array_calls, only: hipbuf_f_free
  use hipbuf_arrays
  use hipbuf_calls
  use hipbuf_operands
  use hipbuf_streams
  implicit none
  private
  public :: hipbuf_indices, hipbuf_gather, hipbuf_scatter, hipbuf_scatter_add

  !> The same as `index_list` in indices.hpp.
  type, bind(c) :: index_state
    type(array_state) :: offsets
    integer(c_int64_t) :: lower, reach
  end type

  !> A list of indices on the device. Those into an array of higher rank count its elements in order, from 1.
  type :: hipbuf_indices
    private
    type(index_state) :: state = index_state(no_array, 0, 0)
  contains
    procedure :: create, wrap, destroy
  end type

  interface
    integer(c_int) function hipbuf_f_create_indices(self, list, lower) bind(c)
      import
      type(index_state), intent(inout) :: self
      type(array_state), intent(in) :: list
      type(*), intent(in), optional :: lower(..)
    end function
    integer(c_int) function hipbuf_f_wrap_indices(self, offsets) bind(c)
      import
      type(index_state), intent(inout) :: self
      type(array_state), intent(in) :: offsets
    end function
    integer(c_int) function hipbuf_f_by_index(values, indices, packed, scatters, adds, stream, async) bind(c)
      import
      type(array_state), intent(in) :: values, packed
      type(index_state), intent(in) :: indices
      logical(c_bool), value :: scatters, adds, async
      integer(c_int64_t), value :: stream
    end function
  end interface

contains

  !> Copies a list of the host's to the current device. It suits arrays whose lower bound is `lower`, or else 1.
  subroutine create(self, list, lower, at, stat, errmsg)
    class(hipbuf_indices), intent(inout) :: self
    OPERAND, intent(in), target :: list(..)
    type(*), intent(in), optional :: lower(..)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: given
    integer(c_int) :: status

    status = describe(list, given)
    if (status == 0 .and. present(at)) call set_place(at)
    if (status == 0) status = hipbuf_f_create_indices(self%state, given, lower)
    call report(status, stat, errmsg)
  end subroutine

  !> Stands for integers on the device, such as a kernel's results, in which 0 means an array's first element.
  subroutine wrap(self, offsets, stat, errmsg)
    class(hipbuf_indices), intent(inout) :: self
    type(hipbuf_array), intent(in) :: offsets
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_wrap_indices(self%state, state_of(offsets)), stat, errmsg)
  end subroutine

  !> Frees the list. One that was wrapped is only forgotten.
  subroutine destroy(self, stat, errmsg)
    class(hipbuf_indices), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_free(self%state%offsets), stat, errmsg)
  end subroutine

  !> `packed = values(indices)`, for contiguous arrays. It is ordered as a copy is.
  subroutine hipbuf_gather(values, indices, packed, stream, async, at, stat, errmsg)
    type(hipbuf_array), intent(in) :: values, packed
    type(hipbuf_indices), intent(in) :: indices
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(hipbuf_f_by_index(state_of(values), indices%state, state_of(packed), .false._c_bool, .false._c_bool, &
                                  id_of_stream(stream), is_set(async)), stat, errmsg)
  end subroutine

  !> `values(indices) = packed`. Where an index repeats, the element gets one of its sources.
  subroutine hipbuf_scatter(packed, indices, values, stream, async, at, stat, errmsg)
    type(hipbuf_array), intent(in) :: packed, values
    type(hipbuf_indices), intent(in) :: indices
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(hipbuf_f_by_index(state_of(values), indices%state, state_of(packed), .true._c_bool, .false._c_bool, &
                                  id_of_stream(stream), is_set(async)), stat, errmsg)
  end subroutine

  !> Adds each of `packed` to its element of `values`, for repeated indices too. They are numbers of 4 or 8 bytes, or complex.
  subroutine hipbuf_scatter_add(packed, indices, values, stream, async, at, stat, errmsg)
    type(hipbuf_array), intent(in) :: packed, values
    type(hipbuf_indices), intent(in) :: indices
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(hipbuf_f_by_index(state_of(values), indices%state, state_of(packed), .true._c_bool, .true._c_bool, &
                                  id_of_stream(stream), is_set(async)), stat, errmsg)
  end subroutine
end module
