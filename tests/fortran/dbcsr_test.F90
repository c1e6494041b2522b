! A sparse matrix library's layer: named streams with priorities, and threads that poll events for a free pinned slot.
program dbcsr_test
  use checks
  implicit none
  type(hipbuf_stream) :: urgent, other, borrowed, never
  type(hipbuf_array) :: matrix
  integer, parameter :: blocks = 12, block_size = 50
  integer :: lowest, highest, host(block_size, blocks), i

  call hipbuf_priority_range(lowest, highest)
  call urgent%create('urgent', priority=highest)
  call other%create('other', priority=lowest, non_blocking=.true.)
  call borrowed%wrap(urgent%native())
  call check(highest <= lowest .and. all([urgent%priority(), other%priority()] == [highest, lowest]), 'priorities')
  call check(all([urgent%name(), borrowed%name()] == 'urgent'), 'names')
  call check(urgent == borrowed, 'a stream and its borrowed handle')
  call check(urgent /= other, 'two streams')
  call check(urgent /= never, 'a stream and none')
  call check(never == never, 'none twice')
  call check(all([urgent%associated(), .not. never%associated(), urgent%device() == 0]), 'associated')
  call urgent%create(stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, 'exists already')
  call borrowed%destroy()
  call urgent%synchronize()
  call borrowed%wrap(c_null_ptr)
  call check(.not. c_associated(borrowed%native()), 'the null stream')
  call borrowed%destroy()

  call matrix%allocate(shape(host), mold=host)
  !$omp parallel
  call upload_some()
  !$omp end parallel
  call matrix%copy_to(host)
  call check(all(host == spread([(i, i=1, blocks)], 1, block_size)), 'what the threads uploaded')

  call matrix%free()
  call other%destroy()
  call urgent%destroy()
  call check(.not. urgent%associated(), 'a destroyed stream')
  call urgent%destroy(stat=stat, errmsg=message)
  call refused(hipbuf_invalid_handle, 'the stream is null')

contains

  recursive subroutine upload_some()
    type(hipbuf_stream) :: own
    type(hipbuf_event) :: sent
    type(hipbuf_array) :: pinned
    integer, pointer :: slot(:)
    integer :: b

    call own%create('thread')
    call sent%create()
    call pinned%allocate([block_size], mold=0, memory=hipbuf_pinned)
    call pinned%point_to(slot)
    !$omp do
    do b = 1, blocks
      do while (.not. sent%is_done())
      end do
      slot = b
      call matrix%copy_from(slot, first=[1, b], last=[block_size, b], stream=own, async=.true.)
      call sent%record(own)
    end do
    !$omp end do
    call other%wait(sent)
    call other%wait(own)
    call sent%synchronize()
    call own%synchronize()
    call check(own%is_done(), 'a stream that was waited for')
    call pinned%free()
    call sent%destroy()
    call own%destroy()
  end subroutine
end program
