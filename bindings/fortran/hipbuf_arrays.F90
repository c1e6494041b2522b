! Arrays in device, pinned or managed memory.
!
! Fortran can copy a variable without telling its type, so no count of copies can be right. Hence a variable is like a
! pointer: a copy stands for the same memory, nothing is freed when a variable goes, and once any copy has freed the
! memory the others give a status. Shapes, bounds and offsets are integers of any kind.
#include "operands.inc"
module hipbuf_arrays
  use, intrinsic :: iso_c_binding
  use hipbuf_array_calls
  use hipbuf_calls
  use hipbuf_operands
  use hipbuf_pools
  use hipbuf_scopes
  use hipbuf_streams
  implicit none
  private
  public :: hipbuf_array, state_of

  type :: array_base
    private
    type(array_state) :: state = no_array
  contains
    procedure :: reallocate, allocate_bytes, resize, free, pin, wrap_address
    procedure :: section, as, bytes, address, device, used_on, prefetch, copy_from, copy_to, fill, memset
    procedure, private :: allocate_array, allocate_source, allocate_mold, wrap_with_lower, wrap_with_long_lower
    generic :: allocate => allocate_array, allocate_source, allocate_mold
    generic :: wrap => wrap_with_lower, wrap_with_long_lower
    procedure :: allocated => is_allocated
    procedure :: reshape => reshape_array
    procedure :: shape => shape_of
    procedure :: lbound => lower_bounds
    procedure :: ubound => upper_bounds
    procedure :: size => size_of
#define TEMPLATE "typed_array_bindings.inc"
#include "each_type.inc"
  end type

  !> It inherits all its bindings, since gfortran's type(*) takes no type that declares any.
  type, extends(array_base) :: hipbuf_array
  end type

  abstract interface
    !> An optional first argument of this kind, which nobody gives, tells `allocate(source=a)` and `allocate(mold=a)`
    !> from `allocate(shape, mold)`, whose arguments may be data of any type. gfortran also needs `source` and `mold`
    !> each in a place where the others have an argument of another type.
    subroutine only_keywords()
    end subroutine
  end interface

contains

  pure type(array_state) function state_of(array)
    type(hipbuf_array), intent(in) :: array

    state_of = array%state
  end function

  !> Elements of the type of `mold`. With a `stream`, device memory is from a pool, and valid in its order.
  subroutine allocate_array(self, shape, mold, stream, lower, pool, memory, name, scope, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    type(*), intent(in) :: shape(..)
    class(*), intent(in), target :: mold(..)
    type(*), intent(in), optional :: lower(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), optional, target :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: like
    integer(c_int) :: status

    status = hipbuf_f_describe_class(mold, storage_size(mold, c_size_t), like)
    if (.not. is_described(status, like)) status = describe_value(mold, like)
    if (status == 0) status = acquire(self, shape, like, .false., stream, lower, pool, memory, name, scope, at)
    if (status /= 0 .or. present(stat)) call report(status, stat, errmsg)
  end subroutine

  !> Allocates with the type and bounds of another array, and copies that.
  subroutine allocate_source(self, keywords, stream, pool, memory, source, name, scope, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    procedure(only_keywords), optional :: keywords
    type(hipbuf_array), intent(in) :: source
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), optional, target :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(keywords)) call keywords()
    call acquire_like(self, 0_c_int, source%state, .true., stream, pool, memory, name, scope, at, stat, errmsg)
  end subroutine

  !> Allocates with the type and bounds of another array.
  subroutine allocate_mold(self, keywords, stream, mold, pool, memory, name, scope, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    procedure(only_keywords), optional :: keywords
    type(hipbuf_array), intent(in) :: mold
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), optional, target :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(keywords)) call keywords()
    call acquire_like(self, 0_c_int, mold%state, .false., stream, pool, memory, name, scope, at, stat, errmsg)
  end subroutine

  !> `described` is the status of making `like`.
  subroutine acquire_like(self, described, like, copies, stream, pool, memory, name, scope, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    integer(c_int), intent(in) :: described
    type(array_state), intent(in) :: like
    logical, intent(in) :: copies
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), optional, target :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: before
    integer(c_int) :: status

    before = self%state
    status = described
    if (status == 0) then
      status = acquire(self, like%extents(:like%rank), like, .false., stream, like%lower(:like%rank), pool, memory, &
                       name, scope, at)
    end if
    if (status == 0 .and. copies) then
      if (present(at)) call set_place(at)
      status = hipbuf_f_copy(self%state, like, .true._c_bool, stream=id_of_stream(stream), async=.false._c_bool)
      if (status /= 0) call self%free()
      if (status /= 0) self%state = before
    end if
    call report(status, stat, errmsg)
  end subroutine

  !> As `allocate_array`, and then frees what the variable held, if anything. The old elements are not kept.
  subroutine reallocate(self, shape, mold, stream, lower, pool, memory, name, scope, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    type(*), intent(in) :: shape(..)
    class(*), intent(in), target :: mold(..)
    type(*), intent(in), optional :: lower(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), optional, target :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: like
    integer(c_int) :: status

    status = describe_value(mold, like)
    if (status == 0) status = acquire(self, shape, like, .true., stream, lower, pool, memory, name, scope, at)
    call report(status, stat, errmsg)
  end subroutine

  !> Bytes with no type, which any variable can be copied to and from at an `offset`.
  subroutine allocate_bytes(self, bytes, stream, pool, memory, name, scope, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    type(*), intent(in) :: bytes(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), optional, target :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: like

    like%holds = borrowed
    like%type = untyped
    like%element = 1
    call report(acquire(self, bytes, like, .false., stream, pool=pool, memory=memory, name=name, scope=scope, at=at), &
                stat, errmsg)
  end subroutine

  integer(c_int) function acquire(self, shape, like, replaces, stream, lower, pool, memory, name, scope, at)
    class(array_base), intent(inout) :: self
    type(*), intent(in) :: shape(..)
    type(array_state), intent(in) :: like
    logical, intent(in) :: replaces
    type(*), intent(in), optional :: lower(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), optional, target :: scope
    integer(c_int) :: place
    type(c_ptr) :: owner

    if (like%holds == holds_nothing) then
      acquire = refuse('the mold is an array that is not allocated')
      return
    end if
    place = hipbuf_device
    if (present(memory)) place = int(memory, c_int)
    owner = c_null_ptr
    if (present(scope)) owner = address_of_scope(scope)
    if (present(at)) call set_place(at)
    if (present(name)) then
      acquire = hipbuf_f_allocate(self%state, shape, lower, like%type, like%element, place, id_of_stream(stream), &
                                  id_of_pool(pool), trim(name)//c_null_char, owner, logical(replaces, c_bool))
    else
      acquire = hipbuf_f_allocate(self%state, shape, lower, like%type, like%element, place, id_of_stream(stream), &
                                  id_of_pool(pool), scope=owner, replaces=logical(replaces, c_bool))
    end if
  end function

  !> Frees or unpins the memory, for every copy of the variable. What was wrapped or cut out is only forgotten.
  subroutine free(self, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    if (present(at)) call set_place(at)
    status = hipbuf_f_free(self%state)
    if (status /= 0 .or. present(stat)) call report(status, stat, errmsg)
  end subroutine

  !> Gives the array other extents, and keeps its lower bounds and the elements whose indices remain. It waits, and
  !> copies of the variable then count as freed.
  subroutine resize(self, shape, stream, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    type(*), intent(in) :: shape(..)
    type(hipbuf_stream), intent(in), optional :: stream
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(hipbuf_f_resize(self%state, shape, id_of_stream(stream)), stat, errmsg)
  end subroutine

  !> Pins a contiguous host array until `free`, so that copies of any part of it can be asynchronous.
  subroutine pin(self, host, lower, name, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    OPERAND, intent(inout), target :: host(..)
    type(*), intent(in), optional :: lower(..)
    TEXT, intent(in), optional :: name, at
    integer, intent(out), optional :: stat
    TEXT, intent(inout), optional :: errmsg
    type(array_state) :: other
    character(:), allocatable :: label
    integer(c_int) :: status

    if (present(name)) call string_of(name, label)
    if (present(at)) call place_call(at)
    status = describe(host, other)
    if (status == 0) status = borrow(self, other, .true., c_null_ptr, lower=lower, name=label)
    call end_call(status, stat, errmsg)
  end subroutine

  !> Stands for device memory of any type, whose bounds no dummy argument could bring along.
  subroutine wrap_with_lower(self, memory, lower, name, stat, errmsg)
    class(array_base), intent(inout) :: self
    OPERAND, intent(in), target :: memory(..)
    integer(c_int32_t), intent(in) :: lower(..)
    TEXT, intent(in), optional :: name
    integer, intent(out), optional :: stat
    TEXT, intent(inout), optional :: errmsg
    type(array_state) :: other
    character(:), allocatable :: label
    integer(c_int) :: status

    if (present(name)) call string_of(name, label)
    status = describe(memory, other)
    if (status == 0) status = borrow(self, other, .false., c_null_ptr, lower=lower, name=label)
    call end_call(status, stat, errmsg)
  end subroutine

  subroutine wrap_with_long_lower(self, memory, lower, name, stat, errmsg)
    class(array_base), intent(inout) :: self
    OPERAND, intent(in), target :: memory(..)
    integer(c_int64_t), intent(in) :: lower(..)
    TEXT, intent(in), optional :: name
    integer, intent(out), optional :: stat
    TEXT, intent(inout), optional :: errmsg
    type(array_state) :: other
    character(:), allocatable :: label
    integer(c_int) :: status

    if (present(name)) call string_of(name, label)
    status = describe(memory, other)
    if (status == 0) status = borrow(self, other, .false., c_null_ptr, lower=lower, name=label)
    call end_call(status, stat, errmsg)
  end subroutine

  !> Stands for device memory that exists already at an address.
  subroutine wrap_address(self, address, shape, mold, lower, name, stat, errmsg)
    class(array_base), intent(inout) :: self
    type(c_ptr), intent(in) :: address
    type(*), intent(in) :: shape(..)
    class(*), intent(in), target :: mold(..)
    type(*), intent(in), optional :: lower(..)
    character(*), intent(in), optional :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: like
    integer(c_int) :: status

    status = describe_value(mold, like)
    if (status == 0) status = borrow(self, like, .false., address, shape, lower, name)
    call report(status, stat, errmsg)
  end subroutine

  integer(c_int) function borrow(self, other, pins, address, shape, lower, name) result(status)
    class(array_base), intent(inout) :: self
    type(array_state), intent(in) :: other
    logical, intent(in) :: pins
    type(c_ptr), intent(in) :: address
    type(*), intent(in), optional :: shape(..), lower(..)
    character(*), intent(in), optional :: name

    if (present(name)) then
      status = hipbuf_f_wrap(self%state, other, address, shape, lower, is_set(pins), trim(name)//c_null_char)
    else
      status = hipbuf_f_wrap(self%state, other, address, shape, lower, is_set(pins))
    end if
  end function

  !> Gives this variable another shape, over as much of the memory as was allocated.
  subroutine reshape_array(self, shape, lower, stat, errmsg)
    class(array_base), intent(inout) :: self
    type(*), intent(in) :: shape(..)
    type(*), intent(in), optional :: lower(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_reshape(self%state, shape, lower), stat, errmsg)
  end subroutine

  !> The elements `(first(1):last(1):step(1), ...)`, with lower bounds of 1.
  type(hipbuf_array) function section(self, first, last, step, stat, errmsg) result(part)
    class(array_base), intent(in) :: self
    type(*), intent(in), optional :: first(..), last(..), step(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    part = hipbuf_array()
    call report(hipbuf_f_section(self%state, first, last, step, part%state), stat, errmsg)
  end function

  !> The bytes from `offset` on, as an array of that shape and of the type of `mold`.
  type(hipbuf_array) function as(self, shape, mold, offset, lower, stat, errmsg) result(other)
    class(array_base), intent(in) :: self
    type(*), intent(in) :: shape(..)
    class(*), intent(in), target :: mold(..)
    type(*), intent(in), optional :: offset(..), lower(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: like
    integer(c_int) :: status

    other%state = self%state
    status = describe_value(mold, like)
    if (status == 0) status = hipbuf_f_reshape(other%state, shape, lower, like, offset)
    if (status /= 0) other = hipbuf_array()
    call report(status, stat, errmsg)
  end function

  !> Whether the variable stands for memory that has not been freed.
  logical function is_allocated(self)
    class(array_base), intent(in) :: self

    is_allocated = hipbuf_f_is_live(self%state)
  end function

  pure function shape_of(self) result(values)
    class(array_base), intent(in) :: self
    integer(c_int64_t) :: values(self%state%rank)

    values = self%state%extents(:size(values))
  end function

  pure function lower_bounds(self) result(values)
    class(array_base), intent(in) :: self
    integer(c_int64_t) :: values(self%state%rank)

    values = self%state%lower(:size(values))
  end function

  pure function upper_bounds(self) result(values)
    class(array_base), intent(in) :: self
    integer(c_int64_t) :: values(self%state%rank)

    values = lower_bounds(self) + shape_of(self) - 1
  end function

  !> The number of elements, which is 0 if it was never allocated.
  pure integer(c_int64_t) function size_of(self)
    class(array_base), intent(in) :: self

    size_of = merge(0_c_int64_t, product(shape_of(self)), self%state%holds == holds_nothing)
  end function

  pure integer(c_size_t) function bytes(self)
    class(array_base), intent(in) :: self

    bytes = size_of(self)*self%state%element
  end function

  !> The address of the first element, or `offset` bytes past it.
  type(c_ptr) function address(self, offset, stat, errmsg)
    class(array_base), intent(in) :: self
    type(*), intent(in), optional :: offset(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    address = c_null_ptr
    call report(hipbuf_f_address(self%state, offset, address), stat, errmsg)
  end function

  !> The device that it is on, or was pinned by way of.
  integer function device(self, stat, errmsg)
    class(array_base), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: id

    id = -1
    call report(hipbuf_f_device(self%state, id), stat, errmsg)
    device = id
  end function

  !> Says that work which the caller is about to queue on `stream` uses the array through an address or a pointer.
  subroutine used_on(self, stream, stat, errmsg)
    class(array_base), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_used_on(self%state, id_of_stream(stream)), stat, errmsg)
  end subroutine

  !> Queues the move of managed memory to the stream's device, or to the host. It is a hint.
  subroutine prefetch(self, stream, to_host, at, stat, errmsg)
    class(array_base), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    logical, intent(in), optional :: to_host
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: place, status

    place = stream%device(status)
    if (is_set(to_host)) place = -1
    if (status == 0 .and. present(at)) call set_place(at)
    if (status == 0) status = hipbuf_f_prefetch(self%state, int(place, c_int), id_of_stream(stream))
    call report(int(status, c_int), stat, errmsg)
  end subroutine

  !> Copies a variable, any section of one, or a hipbuf_array, of the same type and shape. `first` and `last`, or a
  !> `section` of a pointer from `point_to`, name a part of this array. With no `stream` the call comes after all work
  !> and waits; with one it waits for that alone, or with `async` only queues.
  subroutine copy_from(self, source, first, last, section, offset, stream, async, at, stat, errmsg)
    class(array_base), intent(in) :: self
    OPERAND, intent(in), target :: source(..)
    type(*), intent(in), optional :: first(..), last(..), section(..), offset(..)
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    TEXT, intent(in), optional :: at
    integer, intent(out), optional :: stat
    TEXT, intent(inout), optional :: errmsg
    type(array_state) :: other
    integer(c_int) :: status

    if (present(at)) call place_call(at)
    status = describe(source, other)
    if (status == 0) then
      status = hipbuf_f_copy(self%state, other, .true._c_bool, first, last, section, offset, id_of_stream(stream), &
                             is_set(async))
    end if
    if (status /= 0 .or. present(stat)) call end_call(status, stat, errmsg)
  end subroutine

  !> The same the other way.
  subroutine copy_to(self, destination, first, last, section, offset, stream, async, at, stat, errmsg)
    class(array_base), intent(in) :: self
    OPERAND, intent(inout), target :: destination(..)
    type(*), intent(in), optional :: first(..), last(..), section(..), offset(..)
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    TEXT, intent(in), optional :: at
    integer, intent(out), optional :: stat
    TEXT, intent(inout), optional :: errmsg
    type(array_state) :: other
    integer(c_int) :: status

    if (present(at)) call place_call(at)
    status = describe(destination, other)
    if (status == 0) then
      status = hipbuf_f_copy(self%state, other, .false._c_bool, first, last, section, offset, id_of_stream(stream), &
                             is_set(async))
    end if
    if (status /= 0 .or. present(stat)) call end_call(status, stat, errmsg)
  end subroutine

  !> Sets the array, or a part of it, to a scalar of its type.
  subroutine fill(self, value, first, last, section, stream, async, at, stat, errmsg)
    class(array_base), intent(in) :: self
    class(*), intent(in), target :: value(..)
    type(*), intent(in), optional :: first(..), last(..), section(..)
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: scalar
    integer(c_int) :: status

    if (present(at)) call set_place(at)
    status = hipbuf_f_describe_class(value, storage_size(value, c_size_t), scalar)
    if (.not. is_described(status, scalar)) status = describe_value(value, scalar)
    if (status == 0) status = hipbuf_f_fill(self%state, scalar, first, last, section, id_of_stream(stream), is_set(async))
    call report(status, stat, errmsg)
  end subroutine

  !> Sets `bytes` from `offset` on, or all from there, to one byte.
  subroutine memset(self, value, offset, bytes, stream, async, at, stat, errmsg)
    class(array_base), intent(in) :: self
    integer, intent(in) :: value
    type(*), intent(in), optional :: offset(..), bytes(..)
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(hipbuf_f_memset(self%state, int(value, c_int), offset, bytes, id_of_stream(stream), is_set(async)), &
                stat, errmsg)
  end subroutine

  integer(c_int) function refuse_components()
    refuse_components = refuse('gfortran gives a pointer dummy the parent of components such as a%x; '// &
                               'allocate by shape, and then copy them')
  end function

#define TEMPLATE "typed_arrays.inc"
#include "each_type.inc"
end module
