! An electronic structure code's layer: device limits, untyped buffers, numbered streams, and kernels built from a file.
program octopus_test
  use checks
  implicit none
  type, bind(c) :: pair
    real(dp) :: x, y
  end type
  type(hipbuf_device_info) :: info
  type(hipbuf_stream) :: streams(0:31)
  type(hipbuf_array) :: buffer, doubles, twin
  type(hipbuf_program) :: source
  type(hipbuf_kernel) :: scale, add_pair
  type(hipbuf_kernel_limits) :: most
  integer(c_int8_t) :: raw(8)
  real(dp) :: back(10)
  real(dp), target :: step(2)
  integer :: i

  call hipbuf_select_device(rank=3)
  call check(hipbuf_current_device() == mod(3, hipbuf_count_devices()), 'the device of a rank')
  info = hipbuf_describe_device()
  call check(len_trim(info%name) > 3 .and. scan(info%name//info%architecture, c_null_char) == 0, 'its name')
  call check(info%free_bytes > 0 .and. info%free_bytes <= info%total_bytes, 'its memory')
  call check(info%capability(1) >= 5 .and. info%driver_version(1) >= 5, 'its versions')
  call check(any(info%warp_size == [32, 64]) .and. info%max_threads_per_block == 1024, 'its warps and blocks')
  call check(all(info%max_block >= 64) .and. all(info%max_grid >= 65535), 'its axes')
  call check(info%shared_memory_per_block >= 32768 .and. info%multiprocessors > 0, 'its multiprocessors')
  call hipbuf_set_device(99, stat=stat, errmsg=message)
  call refused(hipbuf_bounds_error, 'there is no device 99')

  call hipbuf_create_streams(streams, 'octopus')
  call check(streams(31)%name() == 'octopus[31]', 'numbered streams')
  call buffer%allocate_bytes(96_c_size_t, stream=streams(1))
  call buffer%memset(0, stream=streams(1), async=.true.)
  call buffer%memset(255, offset=2, bytes=3, stream=streams(1), async=.true.)
  call buffer%copy_from([7_c_int8_t], offset=7)
  call buffer%copy_from(counting(10), offset=16_c_int64_t)
  call buffer%copy_to(raw)
  call check(all(raw == [0, 0, -1, -1, -1, 0, 0, 7]), 'memset and copies at an offset')
  call buffer%copy_from(counting(10), offset=17, stat=stat, errmsg=message)
  call refused(hipbuf_bounds_error, "80 bytes at the offset 17 do not fit in the array's 96")
  call buffer%memset(0, offset=-1, stat=stat, errmsg=message)
  call refused(hipbuf_bounds_error, 'offset is -1')
  call check(transfer(buffer%address(16), 0_c_intptr_t) == transfer(buffer%address(), 0_c_intptr_t) + 16, 'an offset')

  call source%create(first_argument(), '  -DFACTOR="1 + 2"  -DUNUSED')
  call scale%create(source, 'scale')
  call add_pair%create(source, 'add_pair')
  call source%destroy()
  most = add_pair%limits()
  call check(most%max_threads_per_block >= 128 .and. most%max_threads_per_block <= 1024, 'the thread limit')

  doubles = buffer%as([10], mold=back, offset=16)
  call scale%set_argument(2, 1.0_dp)
  call scale%set_argument(0, doubles)
  call scale%launch(1, 64, streams(2), stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, '(index 1) of kernel scale was never set')
  call scale%set_argument(1, 1.0)
  call scale%launch(1, 64, streams(2), stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, 'given float, expected signed 32-bit integer')
  call scale%set_argument(1, 10)
  call scale%launch([1, 1], [2048], streams(2), stat=stat, errmsg=message)
  call refused(hipbuf_bounds_error, '2048')
  call scale%launch([2, 1, 1], [8, 1, 1], streams(2))
  call add_pair%set_argument(0, doubles)
  step = [10, 20]
  call add_pair%set_argument_bytes(1, c_loc(step), 8)
  call add_pair%launch(1, 4, streams(2), stat=stat)
  call check(stat == hipbuf_usage_error, 'bytes of the wrong size')
  call add_pair%set_argument_bytes(1, c_null_ptr, 16, stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, 'is null')
  call add_pair%set_argument_bytes(1, c_loc(step), c_sizeof(step))
  step = 0
  call add_pair%launch(1, 4, streams(2))
  call add_pair%set_argument(1, pair(1, 2))
  call add_pair%launch(1, 4, streams(2), shared_bytes=0)
  call twin%allocate_bytes(80)
  call twin%copy_from(buffer%section([17], [96]))
  call scale%set_argument(0, twin)
  call scale%launch(1, 64, streams(3))
  call twin%copy_to(back)
  call check(all(same(back, 3*(3*counting(10) + 1 + [(11, 22, i=1, 5)]) + 1)), 'kernels by name')
  call twin%free()
  call scale%launch(1, 64, streams(3), stat=stat, errmsg=message)
  call refused(hipbuf_hazard_error, 'stale')

  call scale%destroy()
  call add_pair%destroy()
  call source%create('no such file', stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, 'no such file')
  call source%create(first_argument())
  call scale%create(source, 'scale', stat=stat, errmsg=message)
  call refused(hipbuf_compile_error, 'FACTOR')
  call source%destroy()
  call buffer%free()
  do i = 0, 31
    call streams(i)%destroy()
  end do
  call hipbuf_synchronize()
  call hipbuf_shut_down()
end program
