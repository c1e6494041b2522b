! Every form of a host variable, copied in both directions. Fortran's own assignment says what is right.
#if defined(__GFORTRAN__) && __GNUC__ < 14
#define NO_IMAGINARY_PARTS
#endif

! Each is a line of the test. The variables that the form does not name must keep their values.
#define BOTH_WAYS(form, values) \
  call start(__LINE__, values); form = values; expected = all_bytes(); call d%copy_from(form); call check_upload(); \
  call clear(); call d%copy_to(form); call check_download(); \
  call wipe(); call hipbuf_transfer(form, d); call check_upload()
#define NUMBERS(form) BOTH_WAYS(form, counting(size(form)))
#define WORDS(form) BOTH_WAYS(form, words(:size(form)))
#define REFUSED(form, values, reason) \
  call start(__LINE__, values); expected = all_bytes(); \
  call d%copy_from(form, stat=stat, errmsg=message); call refused(hipbuf_usage_error, reason); call wipe(); \
  call d%copy_to(form, stat=stat, errmsg=message); call refused(hipbuf_usage_error, reason); call check_download()
#ifdef __GFORTRAN__
#define DOUBTFUL_WORDS(form) REFUSED(form, words(:size(form)), 'strings of deferred length')
#else
#define DOUBTFUL_WORDS(form) WORDS(form)
#endif

module forms
  use checks
  implicit none
  type :: point
    real(dp) :: x = -1, y = -1
  end type
  type :: segment
    type(point) :: from, to
    real(dp) :: weights(3) = -1
  end type
  type :: person
    character(4) :: first = '----', last = '----'
  end type

  character(4), parameter :: words(6) = ['abcd', 'efgh', 'ijkl', 'mnop', 'qrst', 'uvwx']
  real(dp), target :: plain(-1:4), matrix(3, 4)
  complex(dp), target :: z(6)
  type(point), target :: points(6)
  type(segment), target :: segments(4)
  type(person), target :: people(6)
  character(4), target :: short(6)
  character(7), target :: long(6)
  character(:), allocatable, target :: deferred(:)

  type(hipbuf_array) :: d, raw
  integer(c_int8_t), allocatable :: expected(:), sent(:)
  character(20) :: line

  interface start
    module procedure start_numbers, start_words, start_points
  end interface

contains

  function all_bytes()
    integer(c_int8_t), allocatable :: all_bytes(:)

    all_bytes = [transfer(plain, sent), transfer(matrix, sent), transfer(z, sent), transfer(points, sent), &
                 transfer(segments, sent), transfer(people, sent), transfer(short, sent), transfer(long, sent), &
                 transfer(deferred, sent)]
  end function

  subroutine clear()
    plain = -1
    matrix = -1
    z = (-1, -1)
    points = point()
    segments = segment(point(), point())
    people = person()
    short = '----'
    long = '-------'
    deferred(:) = '----'
  end subroutine

  subroutine start_numbers(number, values)
    integer, intent(in) :: number
    real(dp), intent(in) :: values(:)

    sent = transfer(values, [0_c_int8_t])
    call d%reallocate(size(values), mold=0.0_dp)
    call start_line(number)
  end subroutine

  subroutine start_words(number, values)
    integer, intent(in) :: number
    character(4), intent(in) :: values(:)

    sent = transfer(values, [0_c_int8_t])
    call d%reallocate(size(values), mold='....')
    call start_line(number)
  end subroutine

  subroutine start_points(number, values)
    integer, intent(in) :: number
    type(point), intent(in) :: values(:)

    sent = transfer(values, [0_c_int8_t])
    call d%reallocate(size(values), mold=point())
    call start_line(number)
  end subroutine

  subroutine start_line(number)
    integer, intent(in) :: number

    write (line, '(a, i0)') ' in line ', number
    raw = d%as(size(sent), mold=sent)
    call wipe()
    call clear()
  end subroutine

  subroutine wipe()
    call d%memset(0)
  end subroutine

  subroutine check_upload()
    integer(c_int8_t) :: arrived(size(sent))

    call raw%copy_to(arrived)
    call check(all(arrived == sent), 'the upload'//line)
  end subroutine

  subroutine check_download()
    call check(all(all_bytes() == expected), 'the download'//line)
  end subroutine

  subroutine sections()
    real(dp), pointer :: p(:)

    NUMBERS(plain)
    NUMBERS(plain(0:2))
    NUMBERS(plain(4:-1:-2))
    NUMBERS(matrix(2, :))
    p => matrix(3, 4:1:-1)
    NUMBERS(p)
    NUMBERS(p(2:3))
  end subroutine

  subroutine components()
    type(point), parameter :: some(4) = [point(1, 2), point(3, 4), point(5, 6), point(7, 8)]
    type(point), pointer :: ends(:)
    real(dp), pointer :: y(:)

    NUMBERS(points%x)
    NUMBERS(points%y)
    NUMBERS(points(2:5)%y)
    NUMBERS(points(6:1:-2)%y)
    NUMBERS(segments%to%y)
    NUMBERS(segments%weights(2))
    NUMBERS(segments(3)%weights)
    BOTH_WAYS(points(2:5), some)
    BOTH_WAYS(segments%to, some)
    y => points%y
    NUMBERS(y)
    NUMBERS(y(1:3))
    NUMBERS(y(2:4))
    NUMBERS(y(6:1:-2))
    ends => segments%to
    BOTH_WAYS(ends, some)
    BOTH_WAYS(ends(4:1:-1), some)
  end subroutine

  subroutine complex_parts()
    NUMBERS(z%re)
    NUMBERS(z(2:6:2)%re)
#ifndef NO_IMAGINARY_PARTS
    NUMBERS(z%im)
    NUMBERS(z(5:2:-1)%im)
#endif
  end subroutine

  subroutine associate_names()
    associate (row => matrix(2, :), y => points%y, some => points(2:5))
      NUMBERS(row)
      NUMBERS(row(3:2:-1))
      NUMBERS(y)
      NUMBERS(y(2:4))
      NUMBERS(some%x)
    end associate
  end subroutine

  subroutine strings()
    integer :: n

    n = len(short)
    WORDS(short)
    WORDS(short(3:5))
    DOUBTFUL_WORDS(short(5:2:-1))
    WORDS(short(5:2:-1)(1:n))
    WORDS(people%last)
    WORDS(people(2:4)%last)
    WORDS(long(:)(3:6))
    WORDS(long(6:1:-2)(2:5))
  end subroutine

  !> gfortran places a section of these by the length that they had on entry.
  subroutine pointers_to_strings()
    character(:), pointer :: p(:)

    p => short
    WORDS(p)
    DOUBTFUL_WORDS(p(6:1:-1))
    DOUBTFUL_WORDS(p(2::2))
    WORDS(p(2:)(1:4))
    WORDS(p(6:1:-1)(1:4))
    WORDS(p(2::2)(1:len(p)))
  end subroutine

  subroutine allocated_strings()
    character(:), allocatable, target :: local(:)
    character(:), pointer :: p(:)
    character(4) :: back(2)
    integer(c_int8_t), pointer :: bytes(:)
    type(c_ptr) :: address
    type(hipbuf_copy_batch) :: batch

    p => deferred
    DOUBTFUL_WORDS(deferred)
    DOUBTFUL_WORDS(deferred(2:))
    DOUBTFUL_WORDS(deferred(6:1:-1))
    DOUBTFUL_WORDS(p(3:4))
    WORDS(deferred(:)(1:len(deferred)))
    WORDS(deferred(2:)(1:4))
    WORDS(deferred(6:1:-1)(1:len(deferred)))

    allocate (local(6), source=words)
    call d%reallocate(2, mold=back)
    call d%fill('....')
    call d%copy_from(local(2:3), stat=stat, errmsg=message)
    if (is_gfortran) call refused(hipbuf_usage_error, 'strings of deferred length')
    call d%copy_to(back)
    call check(all(back == merge('....', words(2:3), is_gfortran)), 'a section of local strings')
    call d%copy_to(local(5:), stat=stat, errmsg=message)
    if (is_gfortran) call refused(hipbuf_usage_error, 'strings of deferred length')
    call check(all(local == merge(words, words([1, 2, 3, 4, 2, 3]), is_gfortran)), 'a download into one')
    call batch%add(d, local(5:), stat=stat, errmsg=message)
    if (is_gfortran) call refused(hipbuf_usage_error, 'strings of deferred length')
    call batch%destroy()

    ! Their bytes need no temporary.
    local(:) = words
    address = c_loc(local)
    call c_f_pointer(address, bytes, [24])
    raw = d%as(8, mold=bytes)
    call raw%copy_from(bytes(9:16))
    call d%copy_to(back)
    call check(all(back == words(3:4)), 'strings as bytes')
    call raw%copy_to(bytes(:8))
    call check(all(local == words([3, 4, 3, 4, 5, 6])), 'a download of strings as bytes')

    call d%reallocate(0, mold=back)
    call d%copy_to(local(3:2))
  end subroutine

  subroutine dummies(shaped, explicit, polymorphic, y)
    real(dp), target :: shaped(0:), explicit(4)
    class(point), target :: polymorphic(:)
    real(dp), pointer :: y(:)

    NUMBERS(shaped)
    NUMBERS(shaped(1:2))
    NUMBERS(explicit(2:))
    NUMBERS(polymorphic%y)
#ifdef __GFORTRAN__
    REFUSED(y, counting(6), 'a pointer to components')
    REFUSED(y(2:4), counting(3), 'a pointer to components')
#else
    NUMBERS(y)
    NUMBERS(y(2:4))
#endif
  end subroutine

  subroutine of_any_rank(x)
    real(dp), intent(inout) :: x(..)

    call d%reallocate(shape(x), mold=0.0_dp)
    call d%fill(4.0_dp)
    call d%copy_to(x)
  end subroutine

  subroutine scalars()
    character(4) :: word(1)
    real(dp) :: x

    call clear()
    call d%reallocate(1, mold=x)
    call d%copy_from(2.5_dp)
    call d%copy_to(points(2)%y)
    call d%copy_to(z(3)%im)
    call d%copy_to(x)
    call check(all(same([x, points(2)%x, points(2)%y, z(3)%re, z(3)%im], [5, -2, 5, -2, 5]/2.0_dp)), 'scalars')
    call d%reallocate(1, mold=word(1))
    call d%fill('text')
    call d%copy_to(word)
    call check(word(1) == 'text', 'a fill of characters')
    call d%fill(long(1)(2:5))
    call d%copy_to(word)
    call check(word(1) == '----', 'a fill with a substring')
    call d%fill('longer', stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'character(4), and the other character(6)')

    call d%fill('text')
    call d%copy_to(long(1)(2:5), stat=stat, errmsg=message)
    if (is_gfortran) call refused(hipbuf_usage_error, 'a single substring')
    call check(long(1) == merge('-------', '-text--', is_gfortran), 'a single substring')

    call d%free()
    call d%allocate_bytes(8)
    call d%memset(ichar('.'))
    call d%copy_from('four', offset=1, stat=stat)
    call d%copy_to(short(1:2))
    call check(short(1)//short(2) == merge('.four...', '........', stat == 0), 'a literal string as bytes')
  end subroutine

  subroutine empty_sections()
    integer :: i

    call clear()
    expected = all_bytes()
    call d%reallocate(0, mold=plain)
    do i = -1, 2
      call d%copy_from(plain(3:i))
      call d%copy_to(plain(3:i))
      call d%copy_to(points(3:i)%y)
    end do
    call d%copy_to(points(5:3)%x)
    call d%copy_from(plain(4:2))
    call hipbuf_transfer(plain(4:2), matrix(1, 3:1))
    call d%free()
    call d%allocate_bytes(8)
    call d%copy_from(plain(4:2))
    call d%copy_to(matrix(:, 4:2))
    call check_download()
  end subroutine
end module

program forms_test
  use forms
  implicit none
  real(dp), pointer :: y(:)

  allocate (character(4) :: deferred(6))
  call sections()
  call components()
  call complex_parts()
  call associate_names()
  call strings()
  call pointers_to_strings()
  call allocated_strings()
  y => points%y
  call dummies(matrix(2, :), plain, points, y)
  call of_any_rank(matrix(::2, :))
  call check(all(same(matrix(::2, :), 4.0_dp)) .and. all(same(matrix(2, :), -1.0_dp)), 'an assumed-rank dummy')
  call scalars()
  call empty_sections()
  call d%free()
end program
