! The Fortran side of fortran_benchmark.cpp: the x-face of u(n, n, n, 8), two cells deep inside a border of two.
module halo
  use, intrinsic :: iso_c_binding
  use hipbuf
  implicit none
  private

  interface
    subroutine copy_2d(to, to_pitch, from, from_pitch, width, height, download) bind(c)
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: to_pitch, from_pitch, width, height
      logical(c_bool), value :: download
    end subroutine
  end interface

  integer, parameter :: fields = 8
  integer :: n
  type(hipbuf_array) :: u
  real(c_double), pointer :: p(:, :, :, :)
  real(c_double), allocatable, target :: face(:, :, :, :)

contains

  subroutine halo_start(side) bind(c)
    integer(c_int), value :: side

    n = side
    allocate (face(2, n - 4, n - 4, fields), source=0.0_c_double)
    call u%allocate([n, n, n, fields], mold=face)
    call u%fill(0.0_c_double)
    call u%point_to(p)
  end subroutine

  subroutine halo_finish() bind(c)
    call u%free()
    deallocate (face)
  end subroutine

  subroutine halo_by_section(download) bind(c)
    logical(c_bool), value :: download

    if (download) then
      call u%copy_to(face, section=p(3:4, 3:n - 2, 3:n - 2, :))
    else
      call u%copy_from(face, section=p(3:4, 3:n - 2, 3:n - 2, :))
    end if
  end subroutine

  subroutine halo_by_loop(download) bind(c)
    logical(c_bool), value :: download
    integer(c_size_t) :: pitch, width, height
    integer :: z, field

    pitch = n * c_sizeof(0.0_c_double)
    width = 2 * c_sizeof(0.0_c_double)
    height = n - 4
    do field = 1, fields
      do z = 1, n - 4
        associate (host => c_loc(face(1, 1, z, field)), device => c_loc(p(3, 3, z + 2, field)))
          if (download) then
            call copy_2d(host, width, device, pitch, width, height, download)
          else
            call copy_2d(device, pitch, host, width, width, height, download)
          end if
        end associate
      end do
    end do
  end subroutine

  !> The packed face on the host.
  type(c_ptr) function halo_face() bind(c)
    halo_face = c_loc(face)
  end function
end module
