! Every way in which Fortran copies a variable, none of which may free or lose memory.
program lifetime_test
  use checks
  implicit none
  type :: state
    type(hipbuf_array) :: one
    type(hipbuf_array), allocatable :: fields(:)
  end type
  type :: tensor
    type(hipbuf_array) :: values
    type(hipbuf_scope) :: scope
  end type
  type(hipbuf_stream) :: s

  call s%create()
  call components_and_arrays()
  call source_and_move_alloc()
  call function_results()
  call stale_copies()
  call made_again()
  call scopes()
  call scopes_as_components()
  call scopes_in_results()
  call scopes_that_never_end()
  call check(pooled_bytes() == 0, 'everything was freed')
  call s%destroy()

contains

  type(hipbuf_array) function filled(value)
    integer, intent(in) :: value

    call filled%allocate([4], mold=value, stream=s)
    call filled%fill(value)
  end function

  type(state) function made(value)
    integer, intent(in) :: value

    made%one = filled(value)
    allocate (made%fields(1))
    made%fields(1) = filled(value + 1)
  end function

  !> Checks what an array holds, and frees it.
  subroutine finish(d, value, what)
    type(hipbuf_array), intent(inout) :: d
    integer, intent(in) :: value
    character(*), intent(in) :: what
    integer :: host(4)

    call d%copy_to(host)
    call check(all(host == value), what)
    call d%free()
  end subroutine

  subroutine components_and_arrays()
    type(state) :: now, old
    integer :: step

    now = made(1)
    do step = 1, 3
      old = now
      block
        type(state) :: brief
        brief = old
        call check(brief%one%allocated(), 'a copy in a block')
      end block
      now%fields = [now%fields, filled(10*step)]
    end do
    deallocate (old%fields)
    call finish(old%one, 1, 'a component')
    call finish(now%fields(1), 2, 'an allocatable array of them')
    do step = 1, 3
      call finish(now%fields(1 + step), 10*step, 'an array that grew')
    end do
  end subroutine

  subroutine source_and_move_alloc()
    type(hipbuf_array), allocatable :: first, second, third, several(:)
    class(*), allocatable :: anything

    allocate (first, source=filled(5))
    allocate (second, source=first)
    allocate (anything, source=first)
    allocate (several(3), source=first)
    deallocate (first, anything, several)
    call move_alloc(second, third)
    call finish(third, 5, 'the copy outlives its source')
  end subroutine

  subroutine function_results()
    type(state) :: result
    type(hipbuf_array) :: d

    result = made(7)
    d = passed_on(result%one)
    call finish(d, 7, 'a function result')
    call finish(result%fields(1), 8, 'an allocatable component of one')
  end subroutine

  type(hipbuf_array) function passed_on(d)
    type(hipbuf_array), value :: d

    passed_on = d
  end function

  subroutine stale_copies()
    type(hipbuf_array) :: original, copy, successor
    type(hipbuf_stream) :: t, u

    original = filled(1)
    copy = original
    call original%free()
    successor = filled(2)
    call check(.not. copy%allocated(), 'a copy of what was freed')
    call copy%fill(3, stat=stat, errmsg=message)
    call refused(hipbuf_invalid_handle, 'has been freed')
    call copy%free(stat=stat, errmsg=message)
    call refused(hipbuf_invalid_handle, 'has been freed')
    call original%free(stat=stat, errmsg=message)
    call refused(hipbuf_invalid_handle, 'not allocated')
    call check(.not. c_associated(copy%address(stat=stat)), 'its address')
    call copy%allocate([4], mold=0, stream=s)
    call copy%free()

    call t%create()
    u = t
    call t%destroy()
    call successor%fill(3, stream=u, stat=stat, errmsg=message)
    call refused(hipbuf_invalid_handle, 'the stream has been destroyed')
    call successor%fill(3, stream=t, stat=stat, errmsg=message)
    call refused(hipbuf_invalid_handle, 'the stream is null')
    call finish(successor, 2, 'the next owner of the memory')
  end subroutine

  !> `create` is refused while the object exists, and works once a copy has destroyed it.
  subroutine made_again()
    type(hipbuf_stream) :: t(2)
    type(hipbuf_event) :: e(2)
    type(hipbuf_pool) :: p(2)
    type(hipbuf_program) :: source(2)
    type(hipbuf_kernel) :: k(2)
    integer :: round

    do round = 1, 2
      call t(1)%create()
      call e(1)%create()
      call p(1)%create()
      call source(1)%create(first_argument(), '-DFACTOR=1')
      call k(1)%create(source(1), 'scale')
      t(2) = t(1)
      e(2) = e(1)
      p(2) = p(1)
      source(2) = source(1)
      k(2) = k(1)

      call t(2)%create(stat=stat, errmsg=message)
      call refused(hipbuf_usage_error, 'the stream exists already')
      call e(2)%create(stat=stat, errmsg=message)
      call refused(hipbuf_usage_error, 'the event exists already')
      call p(2)%create(stat=stat, errmsg=message)
      call refused(hipbuf_usage_error, 'the pool exists already')
      call source(2)%create(first_argument(), stat=stat, errmsg=message)
      call refused(hipbuf_usage_error, 'the program exists already')
      call k(2)%create(source(1), 'scale', stat=stat, errmsg=message)
      call refused(hipbuf_usage_error, 'the kernel exists already')

      call k(2)%destroy()
      call source(2)%destroy()
      call p(2)%destroy()
      call e(2)%destroy()
      call t(2)%destroy()
    end do
  end subroutine

  subroutine scopes()
    type(hipbuf_array) :: d

    call use_scope(d)
    call check(.not. d%allocated(), 'a scope frees its arrays')
  end subroutine

  subroutine scopes_as_components()
    type(tensor), allocatable :: one, moved, several(:)
    type(hipbuf_array) :: seen(2)
    integer :: i

    allocate (one, several(2))
    call one%values%allocate([4], mold=0, stream=s, scope=one%scope)
    seen(1) = one%values
    call move_alloc(one, moved)
    allocate (one, source=moved)
    deallocate (one)
    call check(seen(1)%allocated(), 'a copy of a type with a scope frees nothing')
    deallocate (moved)
    call check(.not. seen(1)%allocated(), 'a type with a scope frees its arrays')

    do i = 1, 2
      call several(i)%values%allocate([4], mold=0, stream=s, scope=several(i)%scope)
      seen(i) = several(i)%values
    end do
    deallocate (several)
    call check(.not. seen(1)%allocated() .and. .not. seen(2)%allocated(), 'so does an array of them')
  end subroutine

  !> gfortran moves a function's result to the variable. flang copies it, and then finalises it.
  subroutine scopes_in_results()
    type(hipbuf_array) :: seen(3)
    integer :: i

    call construct(seen)
    call check(.not. any([(seen(i)%allocated(), i=1, 3)]), 'the arrays of a result go with the variable')
    call check(pooled_bytes() == 0, 'a constructor leaks nothing')
  end subroutine

  subroutine construct(seen)
    type(hipbuf_array), intent(out) :: seen(3)
    type(tensor) :: kept
    type(tensor), allocatable :: made, copy
    integer :: depth

    kept = new_tensor()
    seen(1) = kept%values
    kept = new_tensor()
    seen(2) = kept%values
    call check(.not. seen(1)%allocated(), 'an assignment frees what the variable had')
    made = handed_on()
    seen(3) = made%values
    copy = kept
    deallocate (copy)
    call by_value(kept)
    do depth = 1, 20
      call unrelated_scopes(depth)
    end do
    if (is_gfortran) then
      call check(holds(kept%values, counting(4)), 'neither a copy nor another scope frees the arrays of a result')
      call check(holds(made%values, counting(4)), 'a result that was handed on')
    else
      call kept%values%fill(0.0_dp, stat=stat, errmsg=message)
      call refused(hipbuf_invalid_handle, 'has been freed')
    end if
  end subroutine

  !> gfortran never finalises the results in an array constructor.
  subroutine scopes_that_never_end()
    type(tensor), allocatable :: several(:)
    type(hipbuf_array) :: lost, huge_one
    character(:), allocatable :: report

    allocate (several(1))
    several(:) = [new_tensor()]
    lost = several(1)%values
    deallocate (several)
    call unrelated_scopes(20)
    call check(lost%allocated() .eqv. is_gfortran, 'the arrays of a result in an array constructor')
    call hipbuf_memory_report(report)
    call check(index(report, 'constructed') > 0 .eqv. is_gfortran, 'the report has them: '//report)
    if (.not. is_gfortran) return
    call huge_one%allocate([1000000, 1000000], mold=0.0_dp, stat=stat, errmsg=message)
    call refused(hipbuf_out_of_memory, 'constructed')
    call lost%free()
  end subroutine

  type(tensor) function new_tensor() result(t)
    call t%values%allocate([4], mold=0.0_dp, stream=s, name='constructed', scope=t%scope)
    call t%values%copy_from(counting(4))
  end function

  type(tensor) function handed_on()
    handed_on = new_tensor()
  end function

  subroutine by_value(t)
    type(tensor), value :: t

    call check(t%values%size() == 4, 'a value argument')
  end subroutine

  recursive subroutine unrelated_scopes(depth)
    integer, intent(in) :: depth
    type(hipbuf_scope) :: many(500)
    type(hipbuf_array) :: d

    call d%allocate([1], mold=0, stream=s, scope=many(depth))
    if (depth > 1) call unrelated_scopes(depth - 1)
  end subroutine

  subroutine use_scope(d)
    type(hipbuf_array), intent(inout) :: d
    type(hipbuf_scope) :: scope
    type(hipbuf_scope), allocatable :: copy
    integer :: i

    do i = 1, 100
      call d%reallocate([i], mold=0, stream=s, scope=scope)
    end do
    allocate (copy, source=scope)
    deallocate (copy)
    call check(d%allocated(), 'a copy of a scope frees nothing')
  end subroutine
end program
