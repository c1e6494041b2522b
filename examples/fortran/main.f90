! Moves array sections to and from the GPU with the module gpu_arrays.
program sections
  use, intrinsic :: iso_fortran_env, only: dp => real64, error_unit
  use gpu_arrays
  implicit none

  if (command_argument_count() > 0) call show_usage()
  call select_device()
  call move_sections()
  if (pool_bytes_used() /= 0) error stop 'the device array was not freed'
  print '(a)', 'all sections are right'

contains

  subroutine show_usage()
    character(*), parameter :: usage = 'usage: fortran    (it takes no arguments)'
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

  subroutine move_sections()
    real(dp) :: a(10, 3, 4, 10), expected(4, 3, 10), back(4, 3, 10), face(3, 10)
    real(dp), pointer :: p(:, :, :)
    type(gpu_stream) :: s
    type(device_array) :: d
    character(200) :: message
    integer :: i, stat

    a = reshape([(real(i, dp), i=1, size(a))], shape(a))
    call s%create('fields')
    call d%allocate([4, 3, 10], mold=a, stream=s)

    ! The section goes as it lies in memory: the compiler makes no packed copy.
    call d%copy_from(a(2:9:2, :, 3, 10:1:-1))
    expected = a(2:9:2, :, 3, 10:1:-1)

    ! A pointer to the device memory names sections on that side.
    call d%point_to(p)
    call d%fill(-1.0_dp, section=p(4, :, ::3), stream=s, async=.true.)
    expected(4, :, ::3) = -1
    call d%copy_to(face, section=p(4, :, :), stream=s)
    if (maxval(abs(face - expected(4, :, :))) > 0) error stop 'the face is wrong'

    call d%copy_from(a, stat=stat, errmsg=message)
    if (stat /= gpu_bad_argument) error stop 'a copy of another shape was not refused'
    print '(2a)', 'refused, as it should be: ', trim(message)

    call d%copy_to(back)
    if (maxval(abs(back - expected)) > 0) error stop 'the array is wrong'
    call d%free()
    call s%destroy()
  end subroutine
end program
