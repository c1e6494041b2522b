! What the other modules share: handles, statuses, and text on its way to and from C.
module hipbuf_calls
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: handle, exists, require_unset, report, report_destroyed, refuse
  public :: set_place, text_of, is_set, read_counts, hipbuf_place

  !> The values of `stat` after a failure, which are those of hipbuf.h.
  integer, parameter, public :: hipbuf_out_of_memory = 1, hipbuf_bounds_error = 2, hipbuf_usage_error = 3, &
                                hipbuf_hazard_error = 4, hipbuf_compile_error = 5, hipbuf_hip_error = 6, &
                                hipbuf_invalid_handle = 7

  !> In place of the id of an optional stream or pool.
  integer(c_int64_t), parameter, public :: absent = -1

  !> Each function on one has an interface of its own: gfortran 12 forgets `value` in those made from an abstract one.
  type, bind(c) :: handle
    integer(c_int64_t) :: id = 0
  end type

  interface
    type(c_ptr) function c_last_error() bind(c, name='hipbuf_last_error')
      import
    end function
    subroutine c_at(file, line) bind(c, name='hipbuf_at')
      import
      character(kind=c_char), intent(in) :: file(*)
      integer(c_int), value :: line
    end subroutine
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
    logical(c_bool) function hipbuf_f_exists(id) bind(c)
      import
      integer(c_int64_t), value :: id
    end function
    integer(c_int) function hipbuf_f_refuse(message) bind(c)
      import
      character(kind=c_char), intent(in) :: message(*)
    end function
    integer(c_int) function hipbuf_f_counts(given, what, n, counts) bind(c)
      import
      type(*), intent(in), optional :: given(..)
      character(kind=c_char), intent(in) :: what(*)
      integer(c_int), value :: n
      integer(c_size_t), intent(inout) :: counts(*)
    end function
  end interface

contains

  !> Ends a call as `allocate` does: a failure goes to `stat` and `errmsg`, or without `stat` stops the program.
  subroutine report(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(stat)) stat = status
    if (status /= 0) call report_failure(present(stat), errmsg)
  end subroutine

  !> The same for a `destroy`. It empties the handle if the object is gone, even if another copy destroyed it.
  subroutine report_destroyed(h, status, stat, errmsg)
    type(handle), intent(inout) :: h
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (status == 0 .or. status == hipbuf_invalid_handle) h = handle()
    call report(status, stat, errmsg)
  end subroutine

  subroutine report_failure(goes_on, errmsg)
    logical, intent(in) :: goes_on
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: message

    call text_of(c_last_error(), message)
    if (.not. goes_on) error stop 'hipbuf: '//message
    if (present(errmsg)) errmsg = message
  end subroutine

  !> The status of a usage error with that message.
  integer(c_int) function refuse(message)
    character(*), intent(in) :: message

    refuse = hipbuf_f_refuse(message//c_null_char)
  end function

  !> Whether the handle stands for an object. One that is set may not, since a copy of it can destroy the object.
  logical function exists(h)
    type(handle), intent(in) :: h

    exists = hipbuf_f_exists(h%id)
  end function

  !> The status for a `create` that is about to overwrite the handle.
  integer(c_int) function require_unset(h, noun) result(status)
    type(handle), intent(in) :: h
    character(*), intent(in) :: noun

    status = 0
    if (exists(h)) status = refuse('the '//noun//' exists already; destroy it first')
  end function

  ! This is no function, since gfortran keeps the length of such a result where threads share it.
  subroutine text_of(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    integer :: i

    call c_f_pointer(address, letters, [strlen(address)])
    allocate (character(size(letters)) :: text)
    do i = 1, size(letters)
      text(i:i) = letters(i)
    end do
  end subroutine

  !> The text for `at=` that stands for a line of a file. The macro HIPBUF_HERE calls this.
  pure function hipbuf_place(file, line) result(at)
    character(*), intent(in) :: file
    integer, intent(in) :: line
    character(len(file) + 12) :: at

    write (at, '(a, ":", i0)') file, line
  end function

  !> Gives the next call of hipbuf.h its place, which is "FILE:LINE" or any label.
  subroutine set_place(at)
    character(*), intent(in) :: at
    integer :: colon, last, line, i

    last = len_trim(at)
    colon = index(at, ':', back=.true.)
    line = 0
    if (colon > 1 .and. colon < last .and. last - colon <= 9 .and. verify(at(colon + 1:last), '0123456789') == 0) then
      do i = colon + 1, last
        line = 10*line + (iachar(at(i:i)) - iachar('0'))
      end do
    end if
    call c_at(at(:merge(colon - 1, last, line > 0))//c_null_char, int(line, c_int))
  end subroutine

  pure logical(c_bool) function is_set(flag)
    logical, intent(in), optional :: flag

    is_set = .false.
    if (present(flag)) is_set = flag
  end function

  !> Reads an optional integer of any kind, or a list of them, into the start of `counts`, unless `status` is a failure.
  subroutine read_counts(given, what, counts, status)
    type(*), intent(in), optional :: given(..)
    character(*), intent(in) :: what
    integer(c_size_t), intent(inout) :: counts(:)
    integer(c_int), intent(inout) :: status

    if (status == 0) status = hipbuf_f_counts(given, what//c_null_char, size(counts, kind=c_int), counts)
  end subroutine
end module
