! What checked mode says of a Fortran program, which then stops for want of a `stat`, with a leak.
program reports_test
  use checks
  implicit none
#include <hipbuf/here.fpp>
  type(hipbuf_stream) :: a, b
  type(hipbuf_array) :: u, v, never
  type(hipbuf_scope) :: endless
  character(8) :: line
  real :: host(10)

  call a%create('a', non_blocking=.true.)
  call b%create('b', non_blocking=.true.)
  write (line, '(i0)') __LINE__ + 1
  call u%allocate([10], mold=host, name='velocity', at=HIPBUF_HERE)
  call u%fill(1.0, stream=a, async=.true., at='initial values')
  call u%fill(2.0, stream=b, async=.true., at=HIPBUF_HERE, stat=stat, errmsg=message)
  call check(index(message, 'reports_test.F90:'//trim(line)) > 0, 'the line of the allocation')
  call check(index(message, 'the fill_async at "initial values" on stream "a"') > 0, 'a label')
  call refused(hipbuf_hazard_error, ': race on the device buffer "velocity" of 10 elements')
  call u%free()

  call v%allocate([10], mold=host, name='forgotten', scope=endless)
  call v%copy_to(host, stat=stat, errmsg=message)
  call refused(hipbuf_hazard_error, 'unwritten memory in the device buffer "forgotten" of 10 elements (40 B)'//achar(10))
  call never%fill(1.0, at='last step')
  print *, 'went on'
end program
