module no_temporaries
  use, intrinsic :: iso_fortran_env, only: real64
  use gpu_arrays
  implicit none
contains
  !> Sends a section of `a` to a section of `d`, and brings it back to the same section of `b`.
  subroutine through_sections(a, d, p, b)
    real(real64), intent(in) :: a(:, :, :, :)
    type(device_array), intent(in) :: d
    real(real64), pointer, intent(in) :: p(:, :, :, :)
    real(real64), intent(inout) :: b(:, :, :, :)

    call d%copy_from(a(2:9:2, :, 3, 10:1:-1), section=p(8:1:-2, 2, 2:4, :))
    call d%copy_to(b(2:9:2, :, 3, 10:1:-1), section=p(8:1:-2, 2, 2:4, :))
  end subroutine
end module
