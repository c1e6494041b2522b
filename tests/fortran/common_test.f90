! What every code needs: derived types, asynchronous copies, batches, pools and lower bounds.
program common_test
  use checks
  implicit none
  type, bind(c) :: point
    real(dp) :: x, y
  end type
  type, bind(c) :: edge
    integer(c_int64_t) :: from, to
  end type
  type, bind(c) :: odd
    integer(c_int16_t) :: parts(3)
  end type
  type(hipbuf_stream) :: s

  call s%create('common')
  call derived_types()
  call intrinsic_types()
  call asynchronous_copies()
  call batches()
  call pools()
  call bounds()
  call s%destroy()

contains

  subroutine derived_types()
    type(point), target :: points(4, 3)
    type(point) :: back(2, 3)
    type(point), allocatable :: none(:)
    type(edge) :: edges(4, 3)
    type(odd) :: odds(5)
    complex(dp) :: numbers(4, 3)
    type(hipbuf_array) :: d, e
    integer :: i

    allocate (none(0))
    call d%allocate(shape(points), mold=none)
    call e%allocate(shape(edges), mold=edges)
    points = reshape([(point(i, -i), i=1, 12)], shape(points))
    call d%copy_from(points(4:1:-1, :))
    call d%fill(point(0, 99), first=[1, 3], last=[1, 3])
    call d%copy_to(back, last=[2, 3])
    call check(all(nint(back%y) == reshape([-4, -3, -8, -7, 99, -11], [2, 3])), 'elements of a derived type')
    call d%copy_to(odds, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'the types differ')
    call d%copy_to(edges, stat=stat, errmsg=message)
    if (.not. is_gfortran) call refused(hipbuf_usage_error, 'the types differ')
    call d%copy_to(numbers, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'complex(8)')
    call d%copy_from(e, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'the types differ')
    call d%fill(edge(1, 2), stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'the types differ')

    call e%reallocate([5], mold=odds)
    call e%fill(odd([1_c_int16_t, 2_c_int16_t, 3_c_int16_t]))
    call e%copy_to(odds)
    call check(all(odds(5)%parts == [1, 2, 3]), 'an element of 6 bytes')
    call d%free()
    call e%free()
  end subroutine

  subroutine intrinsic_types()
    logical :: flags(3)
    character(3) :: words(2)
    integer :: n
    complex(c_float) :: numbers(2)
    real(c_long_double) :: long(2)
    type(hipbuf_array) :: d

    call d%allocate([3], mold=flags)
    call d%fill(.true.)
    call d%copy_to(flags)
    call check(all(flags), 'logical elements')
    call d%fill(1, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'integer(4)')
    call d%reallocate([2], mold=words)
    call d%copy_from(['one', 'two'])
    n = len(words)
    call d%copy_to(words(2:1:-1)(1:n))
    call check(all(words == ['two', 'one']), 'character elements')
    call d%reallocate([2], mold=numbers)
    call d%copy_from([1.0_dp, 2.0_dp], stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'complex(4), and the other real(8)')
    call d%reallocate([2], mold=long)
    call d%fill(2.0_c_long_double)
    call d%copy_to(long)
    call check(all(same(real(long, dp), 2.0_dp)), 'the longest real')
    call d%reallocate([0, 3], mold=numbers, stream=s)
    call d%fill((1.0, 2.0))
    call check(d%allocated() .and. d%size() == 0, 'an empty array')
    call d%reallocate([2.5], mold=numbers, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'shape must be an integer')
    call d%reallocate([2, -1], mold=numbers, stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'an extent of -1')
    call d%free()
  end subroutine

  subroutine asynchronous_copies()
    real(dp), allocatable, target, asynchronous :: host(:, :)
    type(hipbuf_array) :: d, region
    type(hipbuf_device_info) :: info

    allocate (host(100, 100), source=0.0_dp)
    call region%pin(host)
    call d%allocate([50, 100], mold=host, stream=s)
    call d%fill(3.0_dp, stream=s, async=.true.)
    call d%copy_to(host(::2, :), stream=s, async=.true.)
    info = hipbuf_describe_device()
    ! The simulator runs nothing until something waits.
    if (index(info%name, 'imulat') > 0) call check(all(same(host, 0.0_dp)), 'the copy was only queued')
    call s%synchronize()
    call check(all(same(host(::2, :), 3.0_dp)) .and. all(same(host(2::2, :), 0.0_dp)), 'an asynchronous section')
    call d%copy_to(host(::2, :), async=.true., stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'needs a stream')
    call d%copy_to(host, stream=s, async=.true., at='halo', stat=stat, errmsg=message)
    call check(index(message, 'halo: ') == 1, 'the place of a queued copy')
    call refused(hipbuf_bounds_error, 'shape [50, 100] to one of [100, 100]')
    call region%free()
    call region%pin(host(::2, :), stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'not contiguous')
    call d%free()
  end subroutine

  subroutine batches()
    type(hipbuf_array) :: field, halo, counts
    type(hipbuf_copy_batch) :: pack
    real(dp), pointer :: faces(:, :)
    integer, target :: found(2)

    call field%allocate([4, 3], mold=0.0_dp, stream=s)
    call field%copy_from(reshape(counting(12), [4, 3]))
    call counts%allocate([2], mold=found)
    call counts%fill(5)
    call halo%allocate([3, 2], mold=0.0_dp, memory=hipbuf_pinned)
    call halo%point_to(faces)
    call pack%copy()
    call pack%destroy()
    call pack%add(field%section([1, 1], [1, 3]), faces(:, 1))
    call pack%add(field%section([4, 1], [4, 3]), halo%section([1, 2], [3, 2]))
    call pack%add(counts, found)
    call pack%add(field%section([2, 1], [2, 3]), faces(:, 2), stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'overlaps the destination of member 1')
    call pack%add(counts, faces(1, :), stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'the types differ')
    call pack%copy(stream=s)
    call check(all(nint(faces) == reshape([1, 5, 9, 4, 8, 12], [3, 2])) .and. all(found == 5), 'a batch')
    call field%free()
    call pack%copy(stat=stat, errmsg=message)
    call refused(hipbuf_hazard_error, 'stale')
    call pack%destroy()
    call halo%free()
    call counts%free()
  end subroutine

  subroutine pools()
    type(hipbuf_pool) :: pool
    type(hipbuf_pool_stats) :: figures
    type(hipbuf_array) :: d, e

    call pool%create(limit=65536)
    call d%allocate_bytes(40000, stream=s, pool=pool)
    call e%allocate_bytes(40000, stream=s, pool=pool, stat=stat, errmsg=message)
    call refused(hipbuf_out_of_memory, 'limit')
    call e%allocate_bytes(1, pool=pool, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'needs a stream')
    figures = pool%stats()
    call check(figures%used >= 40000 .and. figures%reserved <= 65536, 'the figures of a pool')
    call d%free()
    call pool%trim()
    figures = pool%stats()
    call check(figures%reserved == 0 .and. figures%peak >= 40000, 'a trimmed pool')
    call pool%destroy()

    call pool%create(max_idle=2_c_int64_t**33, memory=hipbuf_pinned)
    call pool%reserve(4096)
    call d%allocate([3], mold=0, stream=s, pool=pool)
    call pool%destroy()
    call d%fill(1)
    call d%free()
    pool = hipbuf_default_pool()
    call pool%destroy(stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'default pool')
  end subroutine

  subroutine bounds()
    real(dp) :: a(-2:3, 0:1), column(3)
    real(dp), pointer :: p(:, :), wrong(:)
    type(hipbuf_array) :: d

    a = reshape(counting(12), shape(a))
    call d%allocate(shape(a), mold=a, lower=lbound(a), memory=hipbuf_managed)
    call check(all(d%lbound() == [-2, 0]) .and. all(d%ubound() == [3, 1]), 'the bounds')
    call d%copy_from(a)
    call d%copy_to(column, first=[-1, 1], last=[1, 1])
    call check(all(same(column, a(-1:1, 1))), 'a section by its bounds')
    call d%copy_to(column(1:0), first=[9, 0], last=[0, 0])
    call d%point_to(p)
    call check(same(p(-2, 1), a(-2, 1)), 'a pointer with those bounds')
    call d%point_to(wrong, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'a pointer of rank 1')
    call d%free()
  end subroutine
end program
