! Allocating and freeing by a pointer or a c_ptr alone. A free leaves it null.
module hipbuf_pointers
  use, intrinsic :: iso_c_binding
  use hipbuf_array_calls
  use hipbuf_calls
  use hipbuf_operands
  use hipbuf_pools
  use hipbuf_streams
  implicit none
  private
  public :: hipbuf_allocate, hipbuf_free

  interface hipbuf_allocate
    module procedure allocate_address
  end interface
  interface hipbuf_free
    module procedure free_address
  end interface
#define TEMPLATE "typed_pointer_names.inc"
#include "each_type.inc"

  interface
    integer(c_int) function hipbuf_f_allocate_address(made, rank, shape, lower, memory, stream, pool, name) bind(c)
      import
      type(array_state), intent(inout) :: made
      integer(c_int), value :: rank, memory
      type(*), intent(in) :: shape(..)
      type(*), intent(in), optional :: lower(..)
      integer(c_int64_t), value :: stream, pool
      character(kind=c_char), intent(in), optional :: name(*)
    end function
    integer(c_int) function hipbuf_f_free_target(held) bind(c)
      import
      type(array_state), intent(in) :: held
    end function
    integer(c_int) function c_free(address) bind(c, name='hipbuf_free')
      import
      type(c_ptr), value :: address
    end function
  end interface

contains

  subroutine allocate_address(p, bytes, stream, pool, memory, name, at, stat, errmsg)
    type(c_ptr), intent(inout) :: p
    type(*), intent(in) :: bytes(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: made
    integer(c_int) :: status

    status = acquire(made, 1_c_size_t, 1, bytes, stream, pool=pool, memory=memory, name=name, at=at)
    if (status == 0) p = made%address
    call report(status, stat, errmsg)
  end subroutine

  subroutine free_address(p, at, stat, errmsg)
    type(c_ptr), intent(inout) :: p
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    if (present(at)) call set_place(at)
    status = c_free(p)
    if (status == 0) p = c_null_ptr
    call report(status, stat, errmsg)
  end subroutine

  integer(c_int) function acquire(made, element, axes, shape, stream, lower, pool, memory, name, at) result(status)
    type(array_state), intent(inout) :: made
    integer(c_size_t), intent(in) :: element
    integer, intent(in) :: axes
    type(*), intent(in) :: shape(..)
    type(*), intent(in), optional :: lower(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    integer(c_int) :: place

    made%element = element
    place = hipbuf_device
    if (present(memory)) place = int(memory, c_int)
    if (present(at)) call set_place(at)
    if (present(name)) then
      status = hipbuf_f_allocate_address(made, int(axes, c_int), shape, lower, place, id_of_stream(stream), &
                                         id_of_pool(pool), trim(name)//c_null_char)
    else
      status = hipbuf_f_allocate_address(made, int(axes, c_int), shape, lower, place, id_of_stream(stream), &
                                         id_of_pool(pool))
    end if
  end function

#define TEMPLATE "typed_pointers.inc"
#include "each_type.inc"
end module
