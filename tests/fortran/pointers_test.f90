! Memory that a program knows only by a pointer or a c_ptr, and the report of who holds memory.
program pointers_test
  use checks
  implicit none
  type(hipbuf_stream) :: s

  call s%create()
  call by_pointer()
  call by_address()
  call holders()
  call s%destroy()

contains

  subroutine by_pointer()
    real(dp), pointer :: p(:, :), alias(:, :), rest(:, :)
    integer, pointer :: counts(:)
    real(dp) :: back(2, 3)

    call hipbuf_allocate(p, [2, 3], lower=[0, -1], stream=s)
    call check(all(lbound(p) == [0, -1]) .and. all(ubound(p) == [1, 1]) .and. pooled_bytes() > 0, 'a pointer')
    call hipbuf_transfer(reshape(counting(6), [2, 3]), p, stream=s)
    call hipbuf_transfer(p(:, 1:-1:-1), back, stream=s)
    call check(all(nint(back) == reshape([5, 6, 3, 4, 1, 2], [2, 3])), 'its elements')
    rest => p(:, 0:)
    call hipbuf_free(rest, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'is not the start')
    alias => p
    call hipbuf_free(p)
    call check(.not. associated(p) .and. pooled_bytes() == 0, 'a freed pointer')
    call hipbuf_free(alias, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'has been freed')
    call hipbuf_free(p, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'not associated')
    call hipbuf_allocate(p, [6], stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'shape has 1 values, and needs 2')
    call check(.not. associated(p), 'a refused allocation')

    call hipbuf_allocate(counts, 3, memory=hipbuf_pinned)
    counts = [1, 2, 3]
    call hipbuf_transfer(counts(1:1), counts(3:3))
    call check(all(counts == [1, 2, 1]), 'pinned memory')
    call hipbuf_free(counts)
    call hipbuf_allocate(counts, 0)
    call check(associated(counts) .and. size(counts) == 0, 'no elements')
    call hipbuf_free(counts)
  end subroutine

  subroutine by_address()
    type(hipbuf_pool) :: pool
    type(hipbuf_array) :: d
    type(c_ptr) :: p, other

    call pool%create(limit=65536)
    call hipbuf_allocate(p, 40000_c_size_t, stream=s, pool=pool)
    other = c_null_ptr
    call hipbuf_allocate(other, 40000, stream=s, pool=pool, stat=stat, errmsg=message)
    call refused(hipbuf_out_of_memory, 'limit')
    call d%wrap_address(p, [3], mold=0.0_dp)
    call d%copy_from(counting(3), stream=s)
    call check(holds(d, counting(3)), 'memory by its address')
    call hipbuf_free(p)
    call check(.not. c_associated(p) .and. .not. c_associated(other), 'a freed c_ptr')
    call hipbuf_free(p)

    call d%allocate_bytes(40000, stream=s, pool=pool)
    p = d%address()
    call hipbuf_free(p, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'from hipbuf_allocate')
    call d%free()
    call pool%destroy()
  end subroutine

  subroutine holders()
    type(hipbuf_array) :: leaked(3), d
    real(dp), pointer :: p(:)
    character(:), allocatable :: report
    integer :: i

    do i = 1, 3
      call leaked(i)%allocate([1024], mold=0.0_dp, name='residual', at=hipbuf_place('solver.f90', 41))
    end do
    call hipbuf_allocate(p, 128, name='weights', at='set-up')
    call d%allocate([1000000, 1000000], mold=0.0_dp, stat=stat, errmsg=message)
    call check(index(message, 'solver.f90:41') > 0 .and. index(message, 'set-up') > 0, 'the places: '//trim(message))
    call check(index(message, 'residual') < index(message, 'weights') .and. index(message, '?:0') == 0, 'their order')
    call refused(hipbuf_out_of_memory, 'residual')
    call hipbuf_memory_report(report)
    call check(index(report, '24.0 KiB') > 0 .and. index(report, 'weights') > 0, 'the report: '//report)
    do i = 1, 3
      call leaked(i)%free()
    end do
    call hipbuf_memory_report(report)
    call check(index(report, 'residual') == 0 .and. index(report, 'weights') > 0, 'the report after a free: '//report)
    call hipbuf_free(p)
  end subroutine
end program
