! Lower bounds, which say what cells `first` and `last` name.
program bounds_test
  use checks
  implicit none
  type, bind(c) :: point
    real(dp) :: x, y
  end type
  type(hipbuf_stream) :: s

  call s%create()
  call from_variables()
  call from_arrays()
  call wrapped()
  call resized()
  call check(pooled_bytes() == 0, 'everything was freed')
  call s%destroy()

contains

  logical function has_bounds(d, lower, upper)
    type(hipbuf_array), intent(in) :: d
    integer, intent(in) :: lower(:), upper(:)

    has_bounds = size(d%lbound()) == size(lower)
    if (has_bounds) has_bounds = all(d%lbound() == lower) .and. all(d%ubound() == upper)
  end function

  subroutine from_variables()
    real(dp), target :: a(-2:3, 0:1)
    real(dp), allocatable, target :: b(:)
    real(dp), pointer :: p(:)
    real(dp) :: column(3)
    type(point), target :: points(0:3)
    type(hipbuf_scope) :: scope
    type(hipbuf_array) :: d(7)
    integer :: i

    a = reshape(counting(12), shape(a))
    call d(1)%allocate(source=a, stream=s, scope=scope)
    call d(1)%copy_to(column, first=[-1, 1], last=[1, 1])
    call check(has_bounds(d(1), [-2, 0], [3, 1]) .and. all(same(column, a(-1:1, 1))), 'source=')
    call d(1)%allocate(source=a, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'already allocated')
    call d(2)%allocate(mold=a, memory=hipbuf_pinned, scope=scope)
    call check(has_bounds(d(2), [-2, 0], [3, 1]), 'mold=')

    allocate (b(-5:-2))
    b = counting(4)
    call d(3)%allocate(source=b, scope=scope)
    call check(has_bounds(d(3), [-5], [-2]) .and. holds(d(3), b), 'an allocatable')
    call d(4)%allocate(source=b(-2:-5:-1), scope=scope)
    call check(has_bounds(d(4), [1], [4]) .and. holds(d(4), b(-2:-5:-1)), 'a section, whose bounds start at 1')
    p(7:) => b
    call d(5)%allocate(source=p, scope=scope)
    call check(has_bounds(d(5), [7], [10]) .and. holds(d(5), b), 'a pointer')
    call d(6)%allocate(mold=b(:), scope=scope)
    call check(has_bounds(d(6), [1], [4]), 'a section of all elements')

    points = [(point(i, -i), i=1, 4)]
    call d(7)%allocate(source=points%y, scope=scope, stat=stat, errmsg=message)
    if (is_gfortran) then
      call refused(hipbuf_usage_error, 'the parent of components')
    else
      call check(has_bounds(d(7), [1], [4]) .and. holds(d(7), -counting(4)), 'components')
      call d(7)%free()
    end if
    nullify (p)
    call d(7)%allocate(source=p, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'not associated')
  end subroutine

  subroutine from_arrays()
    type(hipbuf_array) :: d, e, never
    type(point) :: back(2)

    call d%allocate([2], mold=back, lower=[0], stream=s)
    call d%copy_from([point(1, 2), point(3, 4)])
    call e%allocate(source=d, stream=s)
    call d%free()
    call e%copy_to(back)
    call check(has_bounds(e, [0], [1]) .and. same(back(2)%y, 4.0_dp), 'a copy of another array')
    call never%allocate(source=d, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'not allocated')

    d = e
    call e%free()
    call never%allocate(source=d, stream=s, stat=stat, errmsg=message)
    call refused(hipbuf_invalid_handle, 'has been freed')
    call check(.not. never%allocated() .and. pooled_bytes() == 0, 'a copy that fails allocates nothing')
  end subroutine

  subroutine wrapped()
    type(hipbuf_array) :: d, w
    real(dp), pointer :: p(:)
    type(point), pointer :: points(:)
    real(dp) :: cell
    type(point) :: one

    call d%allocate([6], mold=cell, lower=[-2])
    call d%copy_from(counting(6))
    call d%point_to(p)
    call w%wrap(p)
    call w%copy_to(cell, first=[0], last=[0])
    call check(has_bounds(w, [-2], [3]) .and. same(cell, 3.0_dp), 'a pointer keeps its bounds')
    call w%wrap(p(0:))
    call check(has_bounds(w, [1], [4]), 'a section of it starts at 1')
    call w%wrap(p, lower=[10_c_int64_t], name='shifted')
    call check(has_bounds(w, [10], [15]), 'bounds that are given')
    call w%fill(0, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, '(array "shifted")')

    call c_f_pointer(d%address(), points, [3])
    call w%wrap(points(3:1:-1), lower=0)
    call w%copy_to(one, first=[0], last=[0])
    call check(same(one%x, 5.0_dp), 'a pointer of a derived type')
    call d%free()
  end subroutine

  subroutine resized()
    type(hipbuf_scope) :: scope
    type(hipbuf_array) :: d, before, part
    integer :: a(0:2, 2), b(0:1, 3)

    a = reshape([1, 2, 3, 4, 5, 6], shape(a))
    call d%allocate(shape(a), mold=a, lower=lbound(a), stream=s, scope=scope)
    call d%copy_from(a)
    before = d
    call d%resize(shape(b), stream=s)
    call d%fill(0, first=[0, 3])
    call d%copy_to(b)
    call check(has_bounds(d, [0, 1], [1, 3]) .and. all(b == reshape([1, 2, 4, 5, 0, 0], shape(b))), 'a resize')
    call check(.not. before%allocated() .and. pooled_bytes() > 0, 'it has new memory from the same pool')

    call d%resize([6], stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'shape has 1 values, and needs 2')
    call d%resize([1000000, 1000000], stat=stat, errmsg=message)
    call refused(hipbuf_out_of_memory, 'TiB')
    part = d%section([0, 1], [1, 1])
    call part%resize([1, 1], stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'only an array that was allocated')
    call d%copy_to(a(:1, 1), last=[1, 1])
    call check(all(a(:1, 1) == [1, 2]), 'a refused resize changes nothing')
    call d%resize([0, 2])
    call d%resize([3, 2])
    call d%copy_from(a)
  end subroutine  ! the scope frees what the last resize gave
end program
