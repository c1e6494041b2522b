! Sections of any rank, over device memory that something else has allocated.
program hipfort_test
  use checks
  implicit none
  type(hipbuf_array) :: theirs, d, e, part
  real(dp), pointer :: p(:, :, :, :), q(:, :, :, :, :, :, :, :, :, :, :, :, :, :, :)
  real(dp), target :: a(6, 4, 3, 5)
  real(dp) :: expected(6, 4, 3, 5), face(4, 5), big(3, 1, 2, 1, 1, 2, 1, 1, 1, 2, 1, 1, 1, 2, 3)
  real(dp) :: cut(2, 1, 2, 1, 1, 2, 1, 1, 1, 2, 1, 1, 1, 2, 2)

  call theirs%allocate_bytes(4096)
  expected = reshape(counting(size(a)), shape(a))

  call d%wrap_address(theirs%address(), shape(a), mold=a)
  call d%copy_from(expected)
  call d%copy_to(face, first=[2, 1, 3, 1], last=[2, 4, 3, 5])
  call check(all(same(face, expected(2, :, 3, :))), 'a section of an address')

  call c_f_pointer(theirs%address(), p, shape(a))
  call hipbuf_transfer(p(1:5:2, :, 1, :), p(2:6:2, 4:1:-1, 2, :))
  expected(2:6:2, 4:1:-1, 2, :) = expected(1:5:2, :, 1, :)
  call hipbuf_transfer(-face, p(6, :, 3, :))
  expected(6, :, 3, :) = -face
  a = 0
  call hipbuf_transfer(p(:, :, :, 5:1:-1), a(:, :, :, 5:1:-1))
  call check(all(same(a, expected)), 'sections of a pointer')

  call e%wrap(p(6:1:-1, 2, :, ::2))
  call e%fill(0.5_dp, first=[2, 1, 2], last=[3, 3, 2])
  expected(5:4:-1, 2, :, 3) = 0.5_dp
  part = d%section([1, 1, 1, 5], [1, 4, 1, 1], step=[1, 1, 1, -1])
  call part%copy_from(d%section([3, 1, 3, 1], [3, 4, 3, 5]))
  expected(1, :, 1, 5:1:-1) = expected(3, :, 3, :)
  call d%copy_to(a)
  call check(all(same(a, expected)), 'a wrapped section, and sections of arrays')

  call hipbuf_transfer(p(1:3, 1, 1, 1), p(2:4, 1, 1, 1), stat=stat, errmsg=message)
  call refused(hipbuf_bounds_error, 'overlap')
  call d%copy_to(face, first=[7, 1, 3, 1], last=[7, 4, 3, 5], stat=stat, errmsg=message)
  call refused(hipbuf_bounds_error, '7:7 is outside the bounds 1:6 of dimension 1')
  call d%copy_to(face, first=[1, 1], stat=stat, errmsg=message)
  call refused(hipbuf_bounds_error, 'first has 2 values, and needs 4')
  call d%copy_to(face, section=a(1, :, 1, :), stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, 'not of a pointer to this array')
  call d%fill(p(1, 1, 1, 1), stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, 'the host cannot read')
  call e%reshape([54], stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, 'not contiguous')
  call e%wrap(a, stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, 'is not device')

  big = reshape(counting(size(big)), shape(big))
  call d%wrap_address(theirs%address(), shape(big), mold=big)
  call d%copy_from(big)
  call d%point_to(q)
  call d%copy_to(cut, section=q(::2, :, :, :, :, 2:1:-1, :, :, :, :, :, :, :, :, 2:))
  call check(all(same(cut, big(::2, :, :, :, :, 2:1:-1, :, :, :, :, :, :, :, :, 2:))), 'rank 15')

  call d%free()
  call check(theirs%allocated(), 'what was wrapped is only forgotten')
  call theirs%free()
end program
