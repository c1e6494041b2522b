! What the Fortran tests share. A check that fails stops the program.
module checks
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: compiler_version
  use hipbuf
  implicit none

  integer, parameter :: dp = c_double
  logical, parameter :: is_gfortran = index(compiler_version(), 'GCC') > 0
  integer :: stat
  character(2000) :: message

contains

  subroutine check(is_true, what)
    logical, intent(in) :: is_true
    character(*), intent(in) :: what

    if (.not. is_true) error stop 'wrong: '//what
  end subroutine

  !> Checks that the last call left that `stat`, and a `message` with those words.
  subroutine refused(expected, words)
    integer, intent(in) :: expected
    character(*), intent(in) :: words

    call check(stat == expected .and. index(message, words) > 0, 'expected "'//words//'", not: '//trim(message))
    message = ''
  end subroutine

  pure function counting(n)
    integer, intent(in) :: n
    real(dp) :: counting(n)
    integer :: i

    counting = [(real(i, dp), i=1, n)]
  end function

  !> Equality, which compilers warn of between reals.
  elemental logical function same(a, b)
    real(dp), intent(in) :: a, b

    same = a <= b .and. a >= b
  end function

  !> Whether an array of rank 1 has those elements.
  logical function holds(array, values)
    type(hipbuf_array), intent(in) :: array
    real(dp), intent(in) :: values(:)
    real(dp) :: found(size(values))

    call array%copy_to(found)
    holds = all(same(found, values))
  end function

  integer(c_size_t) function pooled_bytes()
    type(hipbuf_pool) :: pool
    type(hipbuf_pool_stats) :: figures

    pool = hipbuf_default_pool()
    figures = pool%stats()
    pooled_bytes = figures%used
  end function

  function first_argument()
    character(4096) :: first_argument

    call get_command_argument(1, first_argument)
  end function
end module
