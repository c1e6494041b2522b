program gpu_arrays_test
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use gpu_arrays
  use no_temporaries
  implicit none
  integer :: failures = 0

  call sections_on_both_sides_touch_only_their_elements()
  call every_kind_makes_the_round_trip()
  call ranks_0_and_15_and_empty_arrays_work()
  call no_copy_of_a_variable_frees_its_memory()
  call copies_of_what_was_freed_say_so()
  call streams_order_async_calls()
  call a_refused_call_says_why_and_changes_nothing()
  call check(pool_bytes_used() == 0, 'nothing is left in the pool')
  if (failures > 0) error stop 'some checks failed'
  print '(a)', 'all checks passed'

contains

  subroutine check(holds, claim)
    logical, intent(in) :: holds
    character(*), intent(in) :: claim

    if (holds) return
    print '(2a)', 'FAILED: ', claim
    failures = failures + 1
  end subroutine

  subroutine sections_on_both_sides_touch_only_their_elements()
    real(real64) :: a(10, 3, 4, 10), b(10, 3, 4, 10), expected_b(10, 3, 4, 10), on_device(8, 2, 5, 10), expected(8, 2, 5, 10)
    real(real64), pointer :: p(:, :, :, :)
    type(device_array) :: d
    integer :: i

    a = reshape([(real(i, real64), i=1, size(a))], shape(a))
    b = -1
    call d%allocate(shape(on_device), mold=a)
    call d%fill(0.5_real64)
    call d%point_to(p)
    call check(all(shape(p) == shape(on_device)) .and. c_associated(c_loc(p), d%address()), 'the pointer is the array')
    call through_sections(a, d, p, b)

    expected = 0.5_real64
    expected(8:1:-2, 2, 2:4, :) = a(2:9:2, :, 3, 10:1:-1)
    call d%copy_to(on_device)
    call check(all(on_device == expected), 'the device section holds the host section')
    expected_b = -1
    expected_b(2:9:2, :, 3, :) = a(2:9:2, :, 3, :)
    call check(all(b == expected_b), 'the section comes back alone')
    call d%free()
  end subroutine

  subroutine through_device(from, to)
    type(*), intent(in) :: from(:)
    type(*), intent(inout) :: to(:)
    type(device_array) :: d

    call d%allocate([3], mold=from)
    call d%copy_from(from)
    call d%copy_to(to)
    call d%free()
  end subroutine

  subroutine every_kind_makes_the_round_trip()
    integer, parameter :: widest = maxval(real_kinds)
    integer(int8) :: i1(3)
    integer(int16) :: i2(3)
    integer(int64) :: i8(3)
    real(real32) :: r4(3)
    real(widest) :: rw(3)
    complex(real32) :: c4(3)
    complex(widest) :: cw(3)
    logical :: l(3)
    logical(c_bool) :: l1(3)

    call through_device([integer(int8) :: 1, 2, 3], i1(3:1:-1))
    call through_device([integer(int16) :: 1, 2, 300], i2(3:1:-1))
    call through_device([1_int64, 2_int64, huge(i8)], i8(3:1:-1))
    call check(all(i1 == [3, 2, 1]) .and. all(i2 == [300, 2, 1]) .and. all(i8 == [huge(i8), 2_int64, 1_int64]), 'integers')
    call through_device([1.0, 2.0, 3.0], r4(3:1:-1))
    call through_device([1, 2, 3] / 7.0_widest, rw(3:1:-1))
    call check(all(r4 == [3, 2, 1]) .and. all(rw == [3, 2, 1] / 7.0_widest), 'reals')
    call through_device([(1, 2), (3, 4), (5, 6)], c4(3:1:-1))
    call through_device([complex(widest) :: (1, 2), (3, 4), (5, 6)], cw(3:1:-1))
    call check(all(c4 == [(5, 6), (3, 4), (1, 2)]) .and. all(cw == c4), 'complex numbers')
    call through_device([.true., .false., .false.], l(3:1:-1))
    call through_device([logical(c_bool) :: .true., .false., .false.], l1(3:1:-1))
    call check(all(l .eqv. [.false., .false., .true.]) .and. all(l1 .eqv. l), 'logicals')
  end subroutine

  subroutine ranks_0_and_15_and_empty_arrays_work()
    integer, allocatable, dimension(:, :, :, :, :, :, :, :, :, :, :, :, :, :, :) :: a, b
    integer :: i, scalar, none(0)
    type(device_array) :: d

    call d%allocate([integer ::], mold=scalar)
    call d%copy_from(42)
    call d%copy_to(scalar)
    call check(scalar == 42, 'a scalar')

    allocate (a(2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 3))
    a = reshape([(i, i=1, size(a))], shape(a))
    b = -a
    call d%allocate(shape(a), mold=a)
    call d%copy_from(a)
    call d%copy_to(b)
    call check(all(a == b), 'rank 15')

    call d%allocate([0], mold=none)
    call d%copy_from(none)
    call d%fill(1)
    call check(d%allocated() .and. all(d%shape() == [0]), 'an empty array')
    call d%free()
  end subroutine

  subroutine no_copy_of_a_variable_frees_its_memory()
    type :: state
      type(device_array), allocatable :: fields(:)
    end type
    type(state) :: now, old
    type(device_array), allocatable :: clone, moved
    integer :: step, values(100)

    allocate (now%fields(2))
    call now%fields(1)%allocate([100], mold=values)
    call now%fields(1)%fill(7)
    do step = 1, 3
      old = now
    end do
    allocate (clone, source=old%fields(1))
    deallocate (now%fields, old%fields)
    call move_alloc(clone, moved)
    call moved%copy_to(values)
    call check(all(values == 7), 'the memory outlives the first variable')
    call moved%free()
  end subroutine

  subroutine copies_of_what_was_freed_say_so()
    type(gpu_stream) :: s
    type(device_array) :: original, copy, bystander
    integer :: stat, values(100)

    call s%create('test')
    call original%allocate([100], mold=values, stream=s)
    copy = original
    call original%free()
    call bystander%allocate([100], mold=values, stream=s)
    call bystander%fill(3)
    call copy%fill(4, stat=stat)
    call check(stat == gpu_bad_argument, 'the variable that lost its array says so')
    call copy%free()
    call bystander%copy_to(values)
    call check(all(values == 3), 'the next owner of the memory keeps it')
    call bystander%free()
    call s%destroy()
  end subroutine

  subroutine streams_order_async_calls()
    type(gpu_stream) :: producer, consumer
    type(device_array) :: d
    complex(real64) :: values(1000)

    call producer%create('producer', high_priority=.true.)
    call consumer%create('consumer')
    call check(c_associated(producer%native()), 'a stream has a raw handle')
    call d%allocate([1000], mold=values, stream=producer)
    call d%fill((1.0_real64, 2.0_real64), stream=producer, async=.true.)
    call consumer%wait(producer)
    call d%used_on(consumer)
    call d%copy_to(values, stream=consumer, async=.true.)
    call consumer%synchronize()
    call check(all(values == (1, 2)), 'one stream sees the fill of the one that it waited for')
    call d%free()
    call producer%destroy()
    call consumer%destroy()
  end subroutine

  subroutine refused(stat, expected, message, words)
    integer, intent(in) :: stat, expected
    character(*), intent(in) :: message, words

    call check(stat == expected .and. index(message, words) > 0, 'a refusal with "'//words//'", not: '//trim(message))
  end subroutine

  subroutine a_refused_call_says_why_and_changes_nothing()
    type(device_array) :: d, other
    type(gpu_stream) :: never_created
    integer :: stat, values(4, 3)
    integer, pointer :: p(:, :), flat(:)
    character(300) :: message

    call d%allocate([4, 3], mold=values)
    call d%fill(5)
    call other%allocate([4, 3], mold=values)
    call other%point_to(p)
    values = 0

    call d%copy_from(values(:3, :), stat=stat, errmsg=message)
    call refused(stat, gpu_bad_argument, message, 'shape [3, 3] to one of [4, 3]')
    call d%copy_from(real(values), stat=stat, errmsg=message)
    call refused(stat, gpu_bad_argument, message, 'type and kind')
    call d%fill(values, stat=stat, errmsg=message)
    call refused(stat, gpu_bad_argument, message, 'scalar')
    call d%fill(1, section=p(1, :), stat=stat, errmsg=message)
    call refused(stat, gpu_bad_argument, message, 'not of a pointer to this')
    call d%fill(1, async=.true., stat=stat, errmsg=message)
    call refused(stat, gpu_bad_argument, message, 'needs a stream')
    call d%fill(1, stream=never_created, stat=stat, errmsg=message)
    call refused(stat, gpu_bad_argument, message, 'not been created')
    call d%point_to(flat, stat=stat, errmsg=message)
    call refused(stat, gpu_bad_argument, message, 'rank 1')
    call d%allocate([4, -3], mold=values, stat=stat, errmsg=message)
    call refused(stat, gpu_bad_argument, message, 'negative')
    call d%allocate([huge(1), huge(1), huge(1)], mold=values, stat=stat, errmsg=message)
    call refused(stat, gpu_bad_argument, message, 'overflows')
    call d%allocate([2_int64**44], mold=values, stat=stat, errmsg=message)
    call refused(stat, gpu_out_of_memory, message, 'out of memory')

    message = 'untouched'
    call d%copy_to(values, stat=stat, errmsg=message)
    call check(stat == 0 .and. message == 'untouched' .and. all(values == 5), 'the array is as it was')
    call d%free()
    call other%free()
  end subroutine
end program
