! hipfort's modules and ours in one program, each working on the other's memory and streams.
program with_hipfort_test
  use checks
  use hipfort
  use hipfort_check
  implicit none
  real(dp), pointer :: theirs(:), ours(:)
  real(dp), target :: back(4)
  type(c_ptr) :: native
  type(hipbuf_stream) :: s
  type(hipbuf_array) :: d, wrapped

  call hipCheck(hipStreamCreate(native))
  call s%wrap(native)
  call hipCheck(hipMalloc(theirs, dims=[4], lbounds=[0]))
  call wrapped%wrap(theirs)
  call check(all(wrapped%lbound() == [0]), "the bounds of hipfort's pointer")
  call wrapped%copy_from(counting(4), stream=s)
  call wrapped%fill(-1.0_dp, last=[0], stream=s)
  call hipCheck(hipMemcpy(back, theirs, hipMemcpyDeviceToHost))
  call check(all(nint(back) == [-1, 2, 3, 4]), "our copy to hipfort's memory")

  call d%allocate(mold=wrapped, stream=s)
  call d%point_to(ours)
  call hipbuf_transfer(theirs(3:0:-1), ours, stream=s, async=.true.)
  call d%used_on(s)
  call hipCheck(hipMemcpyAsync(c_loc(back), d%address(), d%bytes(), hipMemcpyDeviceToHost, s%native()))
  call s%synchronize()
  call check(all(nint(back) == [4, 3, 2, -1]), "hipfort's copy from our memory")

  call hipbuf_free(theirs, stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, 'from hipbuf_allocate')
  call d%free()
  call s%destroy()
  call hipCheck(hipFree(theirs))
  call hipCheck(hipStreamDestroy(native))
end program
