! The parts of a time step, alone and together: gathers, scatters, graphs, timers and prefetches.
program steps_test
  use checks
  implicit none
  type(hipbuf_stream) :: s

  call s%create('steps')
  call gathers()
  call sums_and_loans()
  call graphs()
  call refused_in_capture()
  call timers()
  call prefetches()
  call s%destroy()

contains

  subroutine gathers()
    type(hipbuf_scope) :: scope
    type(hipbuf_array) :: values, packed, offsets, single
    type(hipbuf_indices) :: list, shifted, beyond, found

    call values%allocate([6], mold=0.0_dp, scope=scope)
    call packed%allocate([3], mold=0.0_dp, scope=scope)
    call values%copy_from(counting(6))
    call list%create([6, 1, 4])
    call hipbuf_gather(values, list, packed)
    call check(holds(packed, [6, 1, 4]*1.0_dp), 'a gather counts from 1')
    call packed%copy_from(-counting(3))
    call hipbuf_scatter(packed, list, values, stream=s, async=.true.)
    call check(holds(values, [-2, 2, 3, -3, 5, -1]*1.0_dp), 'a scatter')

    call values%reshape([6], lower=[-1])
    call hipbuf_gather(values, list, packed, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'created for the lower bound 1, and the array has -1')
    call shifted%create([0_c_int64_t, 1_c_int64_t, 3_c_int64_t], lower=-1)
    call hipbuf_gather(values, shifted, packed, stream=s)
    call check(holds(packed, [2, 3, 5]*1.0_dp), 'a gather from other bounds')
    call beyond%create([0, 1, 5], lower=-1)
    call hipbuf_scatter(packed, beyond, values, stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'the index 5 is outside the bounds -1:4')
    call found%create([1, 0], stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'index number 2 is 0')
    call found%create([1.0], stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'a list of integers')
    call single%allocate([3], mold=0.0, scope=scope)
    call hipbuf_gather(values, shifted, single, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'the types differ')
    call hipbuf_gather(values, found, packed, stat=stat, errmsg=message)
    call refused(hipbuf_invalid_handle, 'have not been created')

    call offsets%allocate([3], mold=0, scope=scope)
    call offsets%copy_from([0, 0, 4])
    call found%wrap(offsets)
    call hipbuf_gather(values, found, packed)
    call check(holds(packed, [-2, -2, 5]*1.0_dp), 'offsets on the device')
    call offsets%fill(6)
    call hipbuf_gather(values, found, packed, stat=stat)
    call check(stat == hipbuf_bounds_error, 'an offset out of range')
    call found%destroy()
    call check(offsets%allocated(), 'wrapped offsets are only forgotten')
    call beyond%destroy()
    call shifted%destroy()
    call list%destroy()
  end subroutine

  subroutine sums_and_loans()
    type(hipbuf_scope) :: scope
    type(hipbuf_array) :: values, packed, flags
    type(hipbuf_indices) :: list
    type(hipbuf_loan) :: loan
    real(dp), pointer :: p(:)

    call values%allocate([3], mold=0.0_dp, memory=hipbuf_managed, scope=scope)
    call packed%allocate([3], mold=0.0_dp, scope=scope)
    call flags%allocate([3], mold=.true., scope=scope)
    call values%fill(10.0_dp)
    call packed%copy_from(counting(3))
    call list%create([3, 1, 3])
    call hipbuf_scatter_add(flags, list, flags, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'takes reals')
    call hipbuf_scatter_add(packed, list, values, stream=s, async=.true.)

    call values%point_to(p)
    call loan%begin(values)
    call values%free()
    call check(all(same(p, [12, 10, 14]*1.0_dp)), 'a loan waits for a sum, and keeps the memory')
    call loan%begin(packed, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'the loan exists already')
    call loan%end()
    call list%destroy()
  end subroutine

  subroutine graphs()
    type(hipbuf_scope) :: scope
    type(hipbuf_array) :: u, work, packed
    type(hipbuf_indices) :: ends
    type(hipbuf_copy_batch) :: ghosts
    type(hipbuf_program) :: source
    type(hipbuf_kernel) :: scale
    type(hipbuf_graph) :: step
    integer(c_int), target :: n

    call u%allocate([4], mold=0.0_dp, scope=scope)
    call u%copy_from(counting(4))
    call packed%allocate([2], mold=0.0_dp, scope=scope)
    call ends%create([4, 1])
    call ghosts%add(u%section([3], [3]), u%section([1], [1]))
    call source%create(first_argument(), '-DFACTOR=2')
    call scale%create(source, 'scale')
    n = 4
    call scale%set_argument(0, u)
    call scale%set_argument_bytes(1, c_loc(n), c_sizeof(n))
    call scale%set_argument(2, 0.0_dp)

    call step%begin(s)
    call scale%launch(1, 64, s)
    call ghosts%copy(stream=s, async=.true.)
    call work%allocate(mold=u, stream=s)
    call work%copy_from(u, stream=s, async=.true.)
    call hipbuf_gather(work, ends, packed, stream=s, async=.true.)
    call work%free()
    call step%launch(s, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'has not ended')
    call step%end()
    call check(holds(u, counting(4)), 'a capture runs nothing')
    call step%launch(s)
    call step%launch(s)
    call check(holds(packed, [16, 12]*1.0_dp), 'two launches of a graph')

    call step%end(stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'has ended already')
    call step%begin(s, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'the graph exists already')
    call u%resize([8])
    call step%launch(s, stat=stat)
    call check(stat == hipbuf_hazard_error, 'a graph over an array that has moved')
    call step%destroy()
    call scale%destroy()
    call source%destroy()
    call ghosts%destroy()
    call ends%destroy()
  end subroutine

  !> What would wait, or would keep the address of a temporary, is refused and leaves the capture whole.
  subroutine refused_in_capture()
    type(hipbuf_array) :: d, e
    type(hipbuf_graph) :: step
    real(dp), target :: a(2)

    a = 0
    call d%allocate([2], mold=a)
    call step%begin(s)
    call d%fill(3.0_dp, stream=s, async=.true.)
    call d%copy_from(a + 1, stream=s, async=.true., stat=stat)
    call check(stat == hipbuf_usage_error, 'pageable memory in a capture')
    call d%resize([4], stream=s, stat=stat)
    call check(stat == hipbuf_usage_error .and. d%size() == 2, 'a resize in a capture')
    call e%allocate(source=a, stream=s, stat=stat)
    call check(stat == hipbuf_usage_error .and. .not. e%allocated(), 'source= in a capture')
    call step%end()
    call step%launch(s)
    call check(holds(d, [3, 3]*1.0_dp), 'the capture is whole')
    call step%destroy()

    call step%begin(s)
    call d%fill(4.0_dp, stream=s, async=.true.)
    call step%destroy()
    call s%synchronize()
    call check(holds(d, [3, 3]*1.0_dp), 'a capture that was abandoned')
    call d%free()
  end subroutine

  subroutine timers()
    type(hipbuf_timer) :: timer
    type(hipbuf_array) :: d
    real(dp) :: time

    call timer%create()
    time = timer%seconds(stat=stat)
    call check(stat == hipbuf_usage_error, 'a timer that was never started')
    call d%allocate([1000], mold=time)
    call timer%start(s)
    call d%fill(1.0_dp, stream=s, async=.true.)
    call timer%stop(s)
    time = timer%seconds()
    call check(time >= 0, 'a time')
    call check(s%is_done(), 'reading a timer waits for its work')
    call timer%destroy()
    call timer%start(s, stat=stat, errmsg=message)
    call refused(hipbuf_invalid_handle, 'the timer is null')
    call d%free()
  end subroutine

  subroutine prefetches()
    type(hipbuf_array) :: d
    real(dp), pointer :: p(:)

    call d%allocate([3], mold=0.0_dp, memory=hipbuf_managed)
    call d%point_to(p)
    p = counting(3)
    call d%prefetch(s)
    call d%fill(0.0_dp, first=[3], stream=s, async=.true.)
    call d%prefetch(s, to_host=.true.)
    call s%synchronize()
    call check(all(nint(p) == [1, 2, 0]), 'managed memory there and back')
    call d%reallocate([3], mold=0.0_dp)
    call d%prefetch(s, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'managed')
    call d%free()
  end subroutine
end program
