! Fills the ghost cells of a periodic field on the GPU in one launch, and brings one face to the host.
program ghost_cells
  use, intrinsic :: iso_fortran_env, only: dp => real64, error_unit
  use hipbuf
  implicit none

  !> The scope frees the values when a field goes, so the type needs no final procedure.
  type :: field
    type(hipbuf_array) :: values
    type(hipbuf_scope) :: scope
  end type

  if (command_argument_count() > 0) call show_usage()
  call hipbuf_select_device()
  call fill_ghosts(8)
  print '(a)', 'the ghost cells are right'

contains

  subroutine show_usage()
    character(*), parameter :: usage = 'usage: fortran_module    (it takes no arguments)'
    character(6) :: word
    integer :: length

    call get_command_argument(1, word, length)
    if (command_argument_count() == 1 .and. word == '--help' .and. length == len(word)) then
      print '(a)', usage
      stop
    end if
    write (error_unit, '(a)') usage
    stop 1
  end subroutine

  subroutine fill_ghosts(n)
    integer, intent(in) :: n
    real(dp) :: a(n, n, n), face(n, n)
    real(dp), pointer :: p(:, :, :)
    type(hipbuf_stream) :: s
    type(field) :: u
    type(hipbuf_copy_batch) :: wrap_around
    integer :: i

    a = reshape([(real(i, dp), i=1, size(a))], shape(a))
    call s%create('fields')
    call u%values%allocate(shape(a) + 2, mold=a, lower=[0, 0, 0], stream=s, name='u', scope=u%scope)
    call u%values%copy_from(a, first=[1, 1, 1], last=[n, n, n])

    ! A pointer names sections of the device's memory. The host must not read or write through it.
    call u%values%point_to(p)
    call wrap_around%add(p(n, 1:n, 1:n), p(0, 1:n, 1:n))
    call wrap_around%add(p(1, 1:n, 1:n), p(n + 1, 1:n, 1:n))
    call wrap_around%add(p(1:n, n, 1:n), p(1:n, 0, 1:n))
    call wrap_around%add(p(1:n, 1, 1:n), p(1:n, n + 1, 1:n))
    call wrap_around%copy(stream=s, async=.true.)

    call u%values%copy_to(face, section=p(0, 1:n, 1:n), stream=s)
    if (maxval(abs(face - a(n, :, :))) > 0) error stop 'the face is wrong'
    call wrap_around%destroy()
    call s%destroy()
  end subroutine  ! u's memory is freed here
end program
