! Turns any variable into the one description that the C++ takes.
#include "operands.inc"
module hipbuf_operands
  use, intrinsic :: iso_c_binding
  use hipbuf_calls
  implicit none
  private
  public :: array_state, describe, describe_value, hipbuf_f_describe_class, is_described, string_of, place_call, end_call

  integer(c_int), parameter, public :: untyped = 0, holds_nothing = 0, borrowed = 1, unsure_place = 8
  integer(c_int), parameter :: long_real = 5, characters = 6, long_complex = 7, first_other = 100

  !> The same as `array` in array.hpp. It has no default values, which would cost each call a copy.
  type, bind(c) :: array_state
    integer(c_int64_t) :: mark, buffer
    type(c_ptr) :: address
    integer(c_size_t) :: offset, element
    integer(c_int) :: rank
    integer(c_int64_t) :: extents(15), strides(15), lower(15)
    integer(c_size_t) :: room
    type(c_ptr) :: name
    integer(c_int64_t) :: scope
    integer(c_int) :: type, holds, doubts
  end type

  integer(c_int64_t), parameter :: array_mark = int(z'5A6F1D3B97C2E481', c_int64_t)
  type(array_state), parameter, public :: no_array = &
    array_state(array_mark, 0, c_null_ptr, 0, 0, 0, 0, 0, 0, 0, c_null_ptr, 0, untyped, holds_nothing, 0)

  !> An element of each type that descriptors do not tell from others. Its place in the list gives its number.
  type :: known_type
    class(*), allocatable :: element
    logical :: has_allocatables = .false.
    type(known_type), pointer :: next => null()
  end type
  type(known_type), pointer :: known_types => null()

#ifdef __GFORTRAN__
  ! With no bind(c), these get gfortran's own descriptors.

  !> Describes the operand of a copy, or gives the state of a hipbuf_array.
  interface describe
    integer(c_int) function hipbuf_f_describe(variable, state)
      import
      type(*), intent(in), target :: variable(..)
      type(array_state), intent(inout) :: state
    end function
  end interface

  interface
    integer(c_int) function hipbuf_f_describe_class(variable, bits, state)
      import
      type(*), intent(in), target :: variable(..)
      integer(c_size_t), intent(in) :: bits
      type(array_state), intent(inout) :: state
    end function
    logical(c_bool) function hipbuf_f_has_allocatables(element)
      import
      class(*), intent(in) :: element
    end function
  end interface
#else
  interface
    integer(c_int) function hipbuf_f_describe_class(variable, bits, state) bind(c)
      import
      type(*), intent(in), target :: variable(..)
      integer(c_size_t), intent(in) :: bits
      type(array_state), intent(inout) :: state
    end function
    logical(c_bool) function hipbuf_f_has_allocatables(element) bind(c)
      import
      type(*), intent(in) :: element(..)
    end function
    subroutine hipbuf_f_zero(element) bind(c)
      type(*), intent(inout) :: element(..)
    end subroutine
    integer(c_int) function hipbuf_f_refuse_address() bind(c)
      import
    end function
  end interface
#endif

  interface
    integer(c_int) function hipbuf_f_refuse_allocatables() bind(c)
      import
    end function
    subroutine hipbuf_f_lock_types() bind(c)
    end subroutine
    subroutine hipbuf_f_unlock_types() bind(c)
    end subroutine
  end interface

contains

#ifndef __GFORTRAN__
  !> Describes the operand of a copy, or gives the state of a hipbuf_array.
  integer(c_int) function describe(variable, state) result(status)
    class(*), intent(in), target :: variable(..)
    type(array_state), intent(inout) :: state

    status = describe_value(variable, state)
    if (status /= 0 .or. state%rank /= 0 .or. state%mark /= 0) return
    if (is_like(variable, c_null_ptr)) status = hipbuf_f_refuse_address()
  end function
#endif

  !> The same for a mold or a value, whose type is always known.
  integer(c_int) function describe_value(variable, state) result(status)
    class(*), intent(in), target :: variable(..)
    type(array_state), intent(inout) :: state

    status = hipbuf_f_describe_class(variable, storage_size(variable, c_size_t), state)
    if (.not. is_described(status, state)) status = refine_type(variable, state)
  end function

  !> Whether hipbuf_f_describe_class has said all. The calls that must be quick try it by themselves, since gfortran copies a
  !> descriptor of 15 dimensions to pass a class(*) variable on.
  pure logical function is_described(status, state)
    integer(c_int), intent(in) :: status
    type(array_state), intent(in) :: state

    is_described = .true.
    if (status /= 0 .or. state%mark /= 0) return
    is_described = state%type < characters .and. state%element > 1 .and. state%element < 16
#if defined(__GFORTRAN__) && __GNUC__ >= 13
    if (state%rank == 0 .and. state%type == 1) is_described = .false.  ! gfortran 14 calls a literal string an integer
#endif
  end function

  !> Numbers a type that descriptors do not tell from others. Two kinds may have the size of a long double.
  integer(c_int) function refine_type(variable, state) result(status)
    class(*), intent(in) :: variable(..)
    type(array_state), intent(inout) :: state

    status = 0
    select rank (variable)
    rank (0)
      select type (variable)
      type is (character(*))
        state%type = characters
        state%element = len(variable, c_size_t)
      end select
    end select
    if (state%type == first_other) then
      status = number_type(variable, state%type)
    else if (is_like(variable, 0.0_c_long_double)) then
      state%type = long_real
    else if (is_like(variable, (0.0_c_long_double, 0.0_c_long_double))) then
      state%type = long_complex
    end if
  end function

  logical function is_like(variable, mold)
    class(*), intent(in) :: variable(..), mold

    is_like = same_type_as(variable, mold)
  end function

  integer(c_int) function number_type(variable, number) result(status)
    class(*), intent(in) :: variable(..)
    integer(c_int), intent(out) :: number
    type(known_type), pointer :: each

    call hipbuf_f_lock_types()
    if (.not. associated(known_types)) allocate (known_types)
    each => known_types
    number = first_other + 1_c_int
    do while (associated(each%next))
      if (same_type_as(variable, each%element)) exit
      each => each%next
      number = number + 1_c_int
    end do
    if (.not. associated(each%next)) then
      call keep_one(variable, each%element)
#ifndef __GFORTRAN__
      call initialise(each%element)
      call hipbuf_f_zero(each%element)
      call initialise(each%element)
#endif
      each%has_allocatables = hipbuf_f_has_allocatables(each%element)
      allocate (each%next)
    end if
    call hipbuf_f_unlock_types()
    status = 0
    if (each%has_allocatables) status = hipbuf_f_refuse_allocatables()
  end function

#ifndef __GFORTRAN__
  subroutine initialise(element)
    class(*), intent(out) :: element
  end subroutine
#endif

  !> `set_place` for a call with an operand.
  subroutine place_call(at)
    TEXT, intent(in) :: at
    character(:), allocatable :: place

    call string_of(at, place)
    if (len(place) > 0) call set_place(place)
  end subroutine

  subroutine string_of(given, string)
    class(*), intent(in) :: given
    character(:), allocatable, intent(out) :: string

    string = ''
    select type (given)
    type is (character(*))
      string = trim(given)
    end select
  end subroutine

  !> `report` for a call with an operand.
  subroutine end_call(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    TEXT, intent(inout), optional :: errmsg

    if (present(stat)) stat = status
    if (status == 0) return
    call report(status, stat)
    if (present(errmsg)) call give_message(errmsg)
  end subroutine

  subroutine give_message(errmsg)
    class(*), intent(inout) :: errmsg
    integer :: stat

    select type (errmsg)
    type is (character(*))
      if (len(errmsg) > 0) call report(1_c_int, stat, errmsg)
    end select
  end subroutine

  ! The variable may be empty, so the element comes from an array of one that is made like it.
  subroutine keep_one(x, one)
    class(*), intent(in) :: x(..)
    class(*), allocatable, intent(inout) :: one
    type :: of_each_rank
      class(*), allocatable :: r1(:), r2(:,:), r3(:,:,:), r4(:,:,:,:), r5(:,:,:,:,:), r6(:,:,:,:,:,:)
      class(*), allocatable :: r7(:,:,:,:,:,:,:)
      class(*), allocatable :: r8(:,:,:,:,:,:,:,:), r9(:,:,:,:,:,:,:,:,:), r10(:,:,:,:,:,:,:,:,:,:)
      class(*), allocatable :: r11(:,:,:,:,:,:,:,:,:,:,:), r12(:,:,:,:,:,:,:,:,:,:,:,:)
      class(*), allocatable :: r13(:,:,:,:,:,:,:,:,:,:,:,:,:), r14(:,:,:,:,:,:,:,:,:,:,:,:,:,:)
      class(*), allocatable :: r15(:,:,:,:,:,:,:,:,:,:,:,:,:,:,:)
    end type
    type(of_each_rank) :: a

#define KEEP_ONE(element) allocate (a%element, mold=x); allocate (one, mold=a%element)
    select rank (x)
    rank (0)
      allocate (one, source=x)
    rank (1)
      KEEP_ONE(r1(1))
    rank (2)
      KEEP_ONE(r2(1,1))
    rank (3)
      KEEP_ONE(r3(1,1,1))
    rank (4)
      KEEP_ONE(r4(1,1,1,1))
    rank (5)
      KEEP_ONE(r5(1,1,1,1,1))
    rank (6)
      KEEP_ONE(r6(1,1,1,1,1,1))
    rank (7)
      KEEP_ONE(r7(1,1,1,1,1,1,1))
    rank (8)
      KEEP_ONE(r8(1,1,1,1,1,1,1,1))
    rank (9)
      KEEP_ONE(r9(1,1,1,1,1,1,1,1,1))
    rank (10)
      KEEP_ONE(r10(1,1,1,1,1,1,1,1,1,1))
    rank (11)
      KEEP_ONE(r11(1,1,1,1,1,1,1,1,1,1,1))
    rank (12)
      KEEP_ONE(r12(1,1,1,1,1,1,1,1,1,1,1,1))
    rank (13)
      KEEP_ONE(r13(1,1,1,1,1,1,1,1,1,1,1,1,1))
    rank (14)
      KEEP_ONE(r14(1,1,1,1,1,1,1,1,1,1,1,1,1,1))
    rank (15)
      KEEP_ONE(r15(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1))
    end select
  end subroutine
end module
