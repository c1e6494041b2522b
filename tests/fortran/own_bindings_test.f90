! hipbuf/interop/fortran.hpp reads the descriptors that this compiler makes.
program own_bindings_test
  use checks
  implicit none

  interface
    integer(c_int) function through_device(from, to) bind(c)
      import
      type(*), intent(in) :: from(..)
      type(*), intent(inout) :: to(..)
    end function
  end interface

  real(dp) :: a(10, 3, 4, 5), b(10, 3, 4, 5), expected(10, 3, 4, 5)
  integer(c_int64_t) :: integers(10) = 0

  a = reshape(counting(size(a)), shape(a))
  b = 0
  expected = 0
  expected(8:1:-2, 2, 2:4, :) = a(2:9:2, :, 3, 5:1:-1)
  call check(through_device(a(2:9:2, :, 3, 5:1:-1), b(8:1:-2, 2, 2:4, :)) == 0, 'sections are copied')
  call check(all(same(b, expected)), 'a copy of sections touches only their elements')

  expected(1, :, 1, 1) = a(4:6, 1, 1, 1)
  call check(through_device(a(4:6, 1, 1, 1), b(1, :, 1, 1)) == 0, 'an array of lower rank is copied')
  call check(through_device(a(5:0, :, 1, 1), b(5:0, :, 1, 1)) == 0, 'an empty array is copied')
  call check(through_device(integers, b(:, 1, 1, 1)) == 1, 'integers are refused for reals of their size')
  call check(through_device(a, b) == 1, 'an array of higher rank is refused')
  call check(all(same(b, expected)), 'only the copy of lower rank has changed an element')
end program
