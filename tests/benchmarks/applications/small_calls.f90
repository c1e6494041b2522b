! The Fortran side of fortran_benchmark.cpp: calls that are so short that the module's own cost shows.
module small_calls
  use, intrinsic :: iso_c_binding
  use hipbuf
  implicit none
  private

  integer, parameter :: n = 512
  type(hipbuf_stream) :: s
  type(hipbuf_array) :: pinned, field

contains

  subroutine small_start(native) bind(c)
    type(c_ptr), value :: native

    call s%wrap(native)
    call pinned%allocate([n], mold=0.0_c_double, memory=hipbuf_pinned)
    call pinned%fill(1.0_c_double)
    call field%allocate([n], mold=0.0_c_double)
  end subroutine

  subroutine small_finish() bind(c)
    call field%free()
    call pinned%free()
    call s%destroy()
  end subroutine

  subroutine small_copies(repeats) bind(c)
    integer(c_int), value :: repeats
    real(c_double), pointer :: host(:)
    integer :: i

    call pinned%point_to(host)
    do i = 1, repeats
      call field%copy_from(host, stream=s, async=.true.)
    end do
  end subroutine

  subroutine small_allocations(repeats) bind(c)
    integer(c_int), value :: repeats
    type(hipbuf_array) :: work
    integer :: i

    do i = 1, repeats
      call work%allocate([n], mold=0.0_c_double, stream=s)
      call work%free()
    end do
  end subroutine
end module
