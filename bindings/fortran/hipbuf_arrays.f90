! Arrays in device, pinned or managed memory.
!
! Fortran can copy a variable without telling its type, so no count of copies can be right. Hence a variable is like a
! pointer: a copy stands for the same memory, nothing is freed when a variable goes, and once any copy has freed the
! memory the others give a status. Shapes, bounds and offsets are integers of any kind.
module hipbuf_arrays
  use, intrinsic :: iso_c_binding
  use hipbuf_array_calls
  use hipbuf_calls
  use hipbuf_operands
  use hipbuf_pools
  use hipbuf_streams
  implicit none
  private
  public :: hipbuf_array, hipbuf_scope, hipbuf_transfer, describe

  type :: hipbuf_array
    private
    type(array_state) :: state = array_state(0, c_null_ptr, 0, 0, 0, 0, 0, 0, 0, c_null_ptr, untyped, holds_nothing)
  contains
    procedure :: reallocate, allocate_bytes, free, pin, wrap, wrap_address
    procedure :: section, as, bytes, address, device, used_on, copy_from, copy_to, fill, memset
    procedure :: allocate => allocate_array
    procedure :: allocated => is_allocated
    procedure :: reshape => reshape_array
    procedure :: shape => shape_of
    procedure :: lbound => lower_bounds
    procedure :: ubound => upper_bounds
    procedure :: size => size_of
    procedure, private :: point_r4, point_r8, point_c4, point_c8, point_i1, point_i2, point_i4, point_i8, point_l1
    !> Makes a pointer of the array's type and rank point to it, with its bounds. The host may use the elements only of
    !> pinned and managed memory.
    generic :: point_to => point_r4, point_r8, point_c4, point_c8, point_i1, point_i2, point_i4, point_i8, point_l1
  end type

  !> A local variable that frees, when it goes, the arrays that were allocated with it. A copy of it frees nothing.
  type :: hipbuf_scope
    private
    integer :: has_an_address = 1
  contains
    final :: end_scope
  end type

contains

  !> Whether hipbuf_f_describe has said all. The calls that must be quick try it by themselves, since gfortran copies a
  !> descriptor of 15 dimensions to pass a class(*) variable on to `describe`.
  pure logical function is_described(status, state)
    integer(c_int), intent(in) :: status
    type(array_state), intent(in) :: state

    is_described = .true.
    if (status == 0) is_described = state%type /= first_other .and. state%element < 16
  end function

  !> Describes any variable, or gives the state of a hipbuf_array. `is_array` tells which it was.
  integer(c_int) function describe(variable, state, is_array) result(status)
    class(*), intent(in), target :: variable(..)
    type(array_state), intent(inout) :: state
    logical, intent(out), optional :: is_array

    if (present(is_array)) is_array = .false.
    status = hipbuf_f_describe(variable, storage_size(variable, c_size_t), state)
    if (is_described(status, state)) return
    select rank (variable)
    rank (0)
      select type (variable)
      class is (hipbuf_array)
        state = variable%state
        if (present(is_array)) is_array = .true.
        return
      end select
    end select
    call refine_type(variable, state)
  end function

  !> Elements of the type of `mold`. With a `stream`, device memory is from a pool, and valid in its order.
  subroutine allocate_array(self, shape, mold, stream, lower, pool, memory, name, scope, at, stat, errmsg)
    class(hipbuf_array), intent(inout) :: self
    type(*), intent(in) :: shape(..)
    class(*), intent(in), target :: mold(..)
    type(*), intent(in), optional :: lower(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), intent(in), optional, target :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: like
    integer(c_int) :: status

    status = hipbuf_f_describe(mold, storage_size(mold, c_size_t), like)
    if (.not. is_described(status, like)) status = describe(mold, like)
    if (status == 0) status = acquire(self, shape, like, .false., stream, lower, pool, memory, name, scope, at)
    call report(status, stat, errmsg)
  end subroutine

  !> The same, and then frees what the variable held, if anything. The old elements are not kept.
  subroutine reallocate(self, shape, mold, stream, lower, pool, memory, name, scope, at, stat, errmsg)
    class(hipbuf_array), intent(inout) :: self
    type(*), intent(in) :: shape(..)
    class(*), intent(in), target :: mold(..)
    type(*), intent(in), optional :: lower(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), intent(in), optional, target :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: like
    integer(c_int) :: status

    status = describe(mold, like)
    if (status == 0) status = acquire(self, shape, like, .true., stream, lower, pool, memory, name, scope, at)
    call report(status, stat, errmsg)
  end subroutine

  !> Bytes with no type, which any variable can be copied to and from at an `offset`.
  subroutine allocate_bytes(self, bytes, stream, pool, memory, name, scope, at, stat, errmsg)
    class(hipbuf_array), intent(inout) :: self
    type(*), intent(in) :: bytes(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), intent(in), optional, target :: scope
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
    class(hipbuf_array), intent(inout) :: self
    type(*), intent(in) :: shape(..)
    type(array_state), intent(in) :: like
    logical, intent(in) :: replaces
    type(*), intent(in), optional :: lower(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), intent(in), optional, target :: scope
    integer(c_int) :: place
    type(c_ptr) :: owner

    if (like%holds == holds_nothing) then
      acquire = refuse('the mold is an array that is not allocated')
      return
    end if
    place = hipbuf_device
    if (present(memory)) place = int(memory, c_int)
    owner = c_null_ptr
    if (present(scope)) owner = c_loc(scope%has_an_address)
    if (present(at)) call set_place(at)
    if (present(name)) then
      acquire = hipbuf_f_allocate(self%state, shape, lower, like%type, like%element, place, id_of_stream(stream), &
                                  id_of_pool(pool), trim(name)//c_null_char, owner, is_set(replaces))
    else
      acquire = hipbuf_f_allocate(self%state, shape, lower, like%type, like%element, place, id_of_stream(stream), &
                                  id_of_pool(pool), scope=owner, replaces=is_set(replaces))
    end if
  end function

  !> Frees or unpins the memory, for every copy of the variable. What was wrapped or cut out is only forgotten.
  subroutine free(self, at, stat, errmsg)
    class(hipbuf_array), intent(inout) :: self
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(hipbuf_f_free(self%state), stat, errmsg)
  end subroutine

  impure elemental subroutine end_scope(self)
    type(hipbuf_scope), intent(inout), target :: self

    call hipbuf_f_end_scope(c_loc(self%has_an_address))
  end subroutine

  !> Pins a contiguous host array until `free`, so that copies of any part of it can be asynchronous.
  subroutine pin(self, host, lower, name, at, stat, errmsg)
    class(hipbuf_array), intent(inout) :: self
    class(*), intent(inout), target :: host(..)
    type(*), intent(in), optional :: lower(..)
    character(*), intent(in), optional :: name, at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(borrow(self, host, .true., c_null_ptr, lower=lower, name=name, at=at), stat, errmsg)
  end subroutine

  !> Stands for a pointer to device memory that exists already, or any section of one.
  subroutine wrap(self, memory, lower, name, stat, errmsg)
    class(hipbuf_array), intent(inout) :: self
    class(*), intent(in), target :: memory(..)
    type(*), intent(in), optional :: lower(..)
    character(*), intent(in), optional :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(borrow(self, memory, .false., c_null_ptr, lower=lower, name=name), stat, errmsg)
  end subroutine

  !> The same for an address.
  subroutine wrap_address(self, address, shape, mold, lower, name, stat, errmsg)
    class(hipbuf_array), intent(inout) :: self
    type(c_ptr), intent(in) :: address
    type(*), intent(in) :: shape(..)
    class(*), intent(in), target :: mold(..)
    type(*), intent(in), optional :: lower(..)
    character(*), intent(in), optional :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(borrow(self, mold, .false., address, shape, lower, name), stat, errmsg)
  end subroutine

  integer(c_int) function borrow(self, variable, pins, address, shape, lower, name, at) result(status)
    class(hipbuf_array), intent(inout) :: self
    class(*), intent(in), target :: variable(..)
    logical, intent(in) :: pins
    type(c_ptr), intent(in) :: address
    type(*), intent(in), optional :: shape(..), lower(..)
    character(*), intent(in), optional :: name, at
    type(array_state) :: other

    status = describe(variable, other)
    if (status /= 0) return
    if (present(at)) call set_place(at)
    if (present(name)) then
      status = hipbuf_f_wrap(self%state, other, address, shape, lower, is_set(pins), trim(name)//c_null_char)
    else
      status = hipbuf_f_wrap(self%state, other, address, shape, lower, is_set(pins))
    end if
  end function

  !> Gives this variable another shape, over as much of the memory as was allocated.
  subroutine reshape_array(self, shape, lower, stat, errmsg)
    class(hipbuf_array), intent(inout) :: self
    type(*), intent(in) :: shape(..)
    type(*), intent(in), optional :: lower(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_reshape(self%state, shape, lower), stat, errmsg)
  end subroutine

  !> The elements `(first(1):last(1):step(1), ...)`, with lower bounds of 1.
  type(hipbuf_array) function section(self, first, last, step, stat, errmsg) result(part)
    class(hipbuf_array), intent(in) :: self
    type(*), intent(in), optional :: first(..), last(..), step(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    part = hipbuf_array()
    call report(hipbuf_f_section(self%state, first, last, step, part%state), stat, errmsg)
  end function

  !> The bytes from `offset` on, as an array of that shape and of the type of `mold`.
  type(hipbuf_array) function as(self, shape, mold, offset, lower, stat, errmsg) result(other)
    class(hipbuf_array), intent(in) :: self
    type(*), intent(in) :: shape(..)
    class(*), intent(in), target :: mold(..)
    type(*), intent(in), optional :: offset(..), lower(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: like
    integer(c_int) :: status

    other%state = self%state
    status = describe(mold, like)
    if (status == 0) status = hipbuf_f_reshape(other%state, shape, lower, like, offset)
    if (status /= 0) other = hipbuf_array()
    call report(status, stat, errmsg)
  end function

  !> Whether the variable stands for memory that has not been freed.
  logical function is_allocated(self)
    class(hipbuf_array), intent(in) :: self

    is_allocated = hipbuf_f_is_live(self%state)
  end function

  pure function shape_of(self) result(values)
    class(hipbuf_array), intent(in) :: self
    integer(c_int64_t) :: values(self%state%rank)

    values = self%state%extents(:size(values))
  end function

  pure function lower_bounds(self) result(values)
    class(hipbuf_array), intent(in) :: self
    integer(c_int64_t) :: values(self%state%rank)

    values = self%state%lower(:size(values))
  end function

  pure function upper_bounds(self) result(values)
    class(hipbuf_array), intent(in) :: self
    integer(c_int64_t) :: values(self%state%rank)

    values = lower_bounds(self) + shape_of(self) - 1
  end function

  !> The number of elements, which is 0 if it was never allocated.
  pure integer(c_int64_t) function size_of(self)
    class(hipbuf_array), intent(in) :: self

    size_of = merge(0_c_int64_t, product(shape_of(self)), self%state%holds == holds_nothing)
  end function

  pure integer(c_size_t) function bytes(self)
    class(hipbuf_array), intent(in) :: self

    bytes = size_of(self)*self%state%element
  end function

  !> The address of the first element, or `offset` bytes past it.
  type(c_ptr) function address(self, offset, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    type(*), intent(in), optional :: offset(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    address = c_null_ptr
    call report(hipbuf_f_address(self%state, offset, address), stat, errmsg)
  end function

  !> The device that it is on, or was pinned by way of.
  integer function device(self, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: id

    id = -1
    call report(hipbuf_f_device(self%state, id), stat, errmsg)
    device = id
  end function

  !> Says that work which the caller is about to queue on `stream` uses the array through an address or a pointer.
  subroutine used_on(self, stream, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_used_on(self%state, id_of_stream(stream)), stat, errmsg)
  end subroutine

  !> Copies a variable, any section of one, or a hipbuf_array, of the same type and shape. `first` and `last`, or a
  !> `section` of a pointer from `point_to`, name a part of this array. With no `stream` the call comes after all work
  !> and waits; with one it waits for that alone, or with `async` only queues.
  subroutine copy_from(self, source, first, last, section, offset, stream, async, at, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    class(*), intent(in), target :: source(..)
    type(*), intent(in), optional :: first(..), last(..), section(..), offset(..)
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: other
    integer(c_int) :: status

    status = hipbuf_f_describe(source, storage_size(source, c_size_t), other)
    if (.not. is_described(status, other)) status = describe(source, other)
    if (status == 0) then
      if (present(at)) call set_place(at)
      status = hipbuf_f_copy(self%state, other, .true._c_bool, first, last, section, offset, id_of_stream(stream), &
                             is_set(async))
    end if
    call report(status, stat, errmsg)
  end subroutine

  !> The same the other way.
  subroutine copy_to(self, destination, first, last, section, offset, stream, async, at, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    class(*), intent(inout), target :: destination(..)
    type(*), intent(in), optional :: first(..), last(..), section(..), offset(..)
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: other
    integer(c_int) :: status

    status = hipbuf_f_describe(destination, storage_size(destination, c_size_t), other)
    if (.not. is_described(status, other)) status = describe(destination, other)
    if (status == 0) then
      if (present(at)) call set_place(at)
      status = hipbuf_f_copy(self%state, other, .false._c_bool, first, last, section, offset, id_of_stream(stream), &
                             is_set(async))
    end if
    call report(status, stat, errmsg)
  end subroutine

  !> The same between any two variables, pointers to device memory or hipbuf_arrays, or sections of them.
  subroutine hipbuf_transfer(source, destination, stream, async, at, stat, errmsg)
    class(*), intent(in), target :: source(..)
    class(*), target :: destination(..)  ! with no intent, so that it may be the result of `section`
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: from, to
    integer(c_int) :: status

    status = describe(source, from)
    if (status == 0) status = describe(destination, to)
    if (status == 0) then
      if (present(at)) call set_place(at)
      status = hipbuf_f_copy(to, from, .true._c_bool, stream=id_of_stream(stream), async=is_set(async))
    end if
    call report(status, stat, errmsg)
  end subroutine

  !> Sets the array, or a part of it, to a scalar of its type.
  subroutine fill(self, value, first, last, section, stream, async, at, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    class(*), intent(in), target :: value(..)
    type(*), intent(in), optional :: first(..), last(..), section(..)
    type(hipbuf_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: scalar
    integer(c_int) :: status

    status = describe(value, scalar)
    if (status == 0) then
      if (present(at)) call set_place(at)
      status = hipbuf_f_fill(self%state, scalar, first, last, section, id_of_stream(stream), is_set(async))
    end if
    call report(status, stat, errmsg)
  end subroutine

  !> Sets `bytes` from `offset` on, or all from there, to one byte.
  subroutine memset(self, value, offset, bytes, stream, async, at, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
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

  type(array_state) function type_of(mold)
    class(*), intent(in), target :: mold(..)

    call report(describe(mold, type_of))
  end function

  subroutine point_r4(self, p, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    real(c_float), pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_point_r4(self%state, type_of(0.0_c_float), p), stat, errmsg)
  end subroutine

  subroutine point_r8(self, p, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    real(c_double), pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_point_r8(self%state, type_of(0.0_c_double), p), stat, errmsg)
  end subroutine

  subroutine point_c4(self, p, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    complex(c_float_complex), pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_point_c4(self%state, type_of((0.0_c_float, 0.0_c_float)), p), stat, errmsg)
  end subroutine

  subroutine point_c8(self, p, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    complex(c_double_complex), pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_point_c8(self%state, type_of((0.0_c_double, 0.0_c_double)), p), stat, errmsg)
  end subroutine

  subroutine point_i1(self, p, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    integer(c_int8_t), pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_point_i1(self%state, type_of(0_c_int8_t), p), stat, errmsg)
  end subroutine

  subroutine point_i2(self, p, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    integer(c_int16_t), pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_point_i2(self%state, type_of(0_c_int16_t), p), stat, errmsg)
  end subroutine

  subroutine point_i4(self, p, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    integer(c_int32_t), pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_point_i4(self%state, type_of(0_c_int32_t), p), stat, errmsg)
  end subroutine

  subroutine point_i8(self, p, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    integer(c_int64_t), pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_point_i8(self%state, type_of(0_c_int64_t), p), stat, errmsg)
  end subroutine

  subroutine point_l1(self, p, stat, errmsg)
    class(hipbuf_array), intent(in) :: self
    logical(c_bool), pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(hipbuf_f_point_l1(self%state, type_of(.false._c_bool), p), stat, errmsg)
  end subroutine
end module
