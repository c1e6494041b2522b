! A teaching course's tensor type: matrices that are reallocated, copied with their sizes checked, and given to a kernel.
program pawsey_test
  use checks
  implicit none

  call one_lesson()

contains

  subroutine one_lesson()
    type(hipbuf_scope) :: scope
    type(hipbuf_array) :: tensor
    type(hipbuf_stream) :: s
    type(hipbuf_program) :: source
    type(hipbuf_kernel) :: scale
    real(dp) :: small(2, 3), large(4, 5), back(4, 5), turned(5, 4)
    real(c_float) :: single(4, 5)

    call check(.not. tensor%allocated() .and. tensor%bytes() == 0, 'a new variable')
    call tensor%reallocate(shape(small), mold=small, scope=scope)
    call tensor%allocate(shape(large), mold=large, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'already allocated')
    call tensor%reallocate([huge(1), huge(1)], mold=single, stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'overflows')
    call tensor%reallocate([1000000, 1000000], mold=single, stat=stat, errmsg=message)
    call refused(hipbuf_out_of_memory, 'TiB')
    call check(tensor%allocated() .and. all(tensor%shape() == [2, 3]), 'a failed reallocation changes nothing')
    call tensor%reallocate(shape(large), mold=large, name='tensor', scope=scope)
    call check(tensor%bytes() == 160 .and. tensor%size() == 20, 'the byte count')

    large = reshape(counting(20), shape(large))
    call tensor%copy_from(large)
    call tensor%copy_from(small, stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'shape [2, 3] to one of [4, 5] (array "tensor")')
    call tensor%copy_to(turned, stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'shape [4, 5] to one of [5, 4]')
    call tensor%copy_to(single, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'real(8), and the other real(4)')

    call s%create()
    call source%create(first_argument(), '-DFACTOR=2')
    call scale%create(source, 'scale')
    call scale%set_argument(0, tensor%address())
    call scale%set_argument(1, tensor%bytes()/8)
    call scale%set_argument(2, 0.5_dp)
    call scale%launch(1, 64, s)
    call tensor%copy_to(back)
    call check(all(same(back, 2*large + 0.5_dp)), 'a kernel through the address')
    call scale%destroy()
    call source%destroy()
    call s%destroy()
  end subroutine
end program
