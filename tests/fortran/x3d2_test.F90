! A flow solver's allocator: equal blocks from a pool, reshaped on each use, and handed to OpenMP and MPI as pointers.
program x3d2_test
  use checks
  implicit none
  integer, parameter :: cells = 4*6*8
  type(hipbuf_stream) :: s
  type(hipbuf_pool) :: blocks
  type(hipbuf_pool_stats) :: figures
  integer :: sweep

  call s%create('solver')
  call blocks%create()
  do sweep = 1, 3
    call one_sweep()
  end do
  figures = blocks%stats()
  call check(figures%misses == 1 .and. figures%hits == 5 .and. figures%used == 0, 'the blocks are reused')
  call blocks%destroy()
  call s%destroy()

contains

  subroutine one_sweep()
    type(hipbuf_array) :: u, du
    real(dp), pointer :: p(:, :, :)
    type(c_ptr) :: start
    real(dp) :: host(8, 4, 6), part(2, 2, 2)

    call u%allocate(cells, mold=0.0_dp, stream=s, pool=blocks)
    call du%allocate(cells, mold=0.0_dp, stream=s, pool=blocks)
    call u%reshape([2, 2, 2])
    call u%fill(7.0_dp, stream=s, async=.true.)
    call u%copy_to(part)
    call check(all(same(part, 7.0_dp)), 'a smaller shape')
    call u%reshape([8, 5, 5], stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'do not fit')
    call u%reshape([8, 4, 6])
    call du%reshape([8, 4, 6], lower=[0, 1, 1])
    call u%copy_from(reshape(counting(cells), [8, 4, 6]))
    call du%copy_from(u, stream=s, async=.true.)
    call du%fill(-1.0_dp, first=[0, 1, 6], last=[7, 4, 6], stream=s)

    call du%point_to(p)
    start = c_loc(p)
    call check(is_contiguous(p) .and. c_associated(start, du%address()), 'what MPI is given')
    call check(all(lbound(p) == [0, 1, 1]) .and. all(ubound(p) == du%ubound()), 'the bounds of the pointer')
    call check(hipbuf_openmp_device(du%device()) >= 0, 'the OpenMP device')
    call du%copy_to(host)
    call check(same(host(1, 2, 1), 9.0_dp) .and. all(same(host(:, :, 6), -1.0_dp)), 'a copy on the device')
#ifdef SIMULATED
    call negate(p, hipbuf_openmp_device(du%device()))
    call du%copy_to(host)
    call check(same(host(1, 2, 1), -9.0_dp), 'a target region')
#endif
    call u%free()
    call du%free()
  end subroutine

#ifdef SIMULATED
  subroutine negate(x, number)
    real(dp), intent(inout) :: x(cells)
    integer, intent(in) :: number
    integer :: i

    call check(number == 0, 'the only device')
    !$omp target teams distribute parallel do device(number) has_device_addr(x)
    do i = 1, cells
      x(i) = -x(i)
    end do
  end subroutine
#endif
end program
