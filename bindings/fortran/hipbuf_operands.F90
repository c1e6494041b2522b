! Turns any variable into the one description that the C++ takes.
module hipbuf_operands
  use, intrinsic :: iso_c_binding
  use hipbuf_calls
  implicit none
  private
  public :: array_state, hipbuf_f_describe, refine_type

  integer(c_int), parameter, public :: untyped = 0, first_other = 100
  integer(c_int), parameter, public :: holds_nothing = 0, borrowed = 1

  !> The same as `array` in array.hpp. It has no default values, which would cost each call a copy.
  type, bind(c) :: array_state
    integer(c_int64_t) :: buffer
    type(c_ptr) :: address
    integer(c_size_t) :: offset, element
    integer(c_int) :: rank
    integer(c_int64_t) :: extents(15), strides(15), lower(15)
    integer(c_size_t) :: room
    type(c_ptr) :: name
    integer(c_int) :: type, holds
  end type

  !> An element of each type that descriptors do not tell from others. Its place in the list gives its number.
  type :: known_type
    class(*), allocatable :: element
    type(known_type), pointer :: next => null()
  end type
  type(known_type), pointer :: known_types => null()

  integer(c_int), parameter :: long_real = 5, long_complex = 7

  interface
    !> gfortran passes its own descriptor, since the standard one that it makes of a class(*) array is wrong.
#ifdef __GFORTRAN__
    integer(c_int) function hipbuf_f_describe(variable, bits, state)
#else
    integer(c_int) function hipbuf_f_describe(variable, bits, state) bind(c)
#endif
      import
      type(*), intent(in) :: variable(..)
      integer(c_size_t), intent(in) :: bits
      type(array_state), intent(inout) :: state
    end function
    subroutine hipbuf_f_lock_types() bind(c)
    end subroutine
    subroutine hipbuf_f_unlock_types() bind(c)
    end subroutine
  end interface

contains

  !> Numbers a type that descriptors do not tell from others. Two kinds may have the size of a long double.
  subroutine refine_type(variable, state)
    class(*), intent(in) :: variable(..)
    type(array_state), intent(inout) :: state

    if (state%type == first_other) then
      state%type = number_of_type(variable)
    else if (is_like(variable, 0.0_c_long_double)) then
      state%type = long_real
    else if (is_like(variable, (0.0_c_long_double, 0.0_c_long_double))) then
      state%type = long_complex
    end if
  end subroutine

  logical function is_like(variable, mold)
    class(*), intent(in) :: variable(..), mold

    is_like = same_type_as(variable, mold)
  end function

  integer(c_int) function number_of_type(variable) result(number)
    class(*), intent(in) :: variable(..)
    type(known_type), pointer :: each

    call hipbuf_f_lock_types()
    if (.not. associated(known_types)) allocate (known_types)
    each => known_types
    number = first_other
    do while (associated(each%next))
      if (same_type_as(variable, each%element)) exit
      each => each%next
      number = number + 1_c_int
    end do
    if (.not. associated(each%next)) then
      call keep_one(variable, each%element)
      allocate (each%next)
    end if
    call hipbuf_f_unlock_types()
  end function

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
