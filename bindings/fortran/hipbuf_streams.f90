! Streams and events. A copy of a variable stands for the same one, until any of them destroys it.
module hipbuf_streams
  use, intrinsic :: iso_c_binding
  use hipbuf_calls
  implicit none
  private
  public :: hipbuf_stream, hipbuf_event, hipbuf_create_streams, hipbuf_priority_range, id_of_stream

  type :: hipbuf_stream
    private
    type(handle) :: h
  contains
    procedure :: create, wrap, destroy, native, device, priority, synchronize, is_done, declare_wait
    procedure :: associated => is_associated
    procedure :: name => name_of
    procedure, private :: wait_for_stream, wait_for_event, equals, differs
    generic :: wait => wait_for_stream, wait_for_event
    generic :: operator(==) => equals
    generic :: operator(/=) => differs
  end type

  !> A point in a stream. One that was never recorded counts as complete.
  type :: hipbuf_event
    private
    type(handle) :: h
  contains
    procedure :: create => create_event
    procedure :: destroy => destroy_event
    procedure :: associated => event_is_associated
    procedure :: record
    procedure :: synchronize => synchronize_event
    procedure :: is_done => event_is_done
    procedure :: native => native_event
  end type

  interface
    integer(c_int) function c_stream_destroy(object) bind(c, name='hipbuf_stream_destroy')
      import
      type(handle), value :: object
    end function
    integer(c_int) function c_stream_synchronize(object) bind(c, name='hipbuf_stream_synchronize')
      import
      type(handle), value :: object
    end function
    integer(c_int) function c_stream_declare_wait(object) bind(c, name='hipbuf_stream_declare_wait')
      import
      type(handle), value :: object
    end function
    integer(c_int) function c_event_destroy(object) bind(c, name='hipbuf_event_destroy')
      import
      type(handle), value :: object
    end function
    integer(c_int) function c_event_synchronize(object) bind(c, name='hipbuf_event_synchronize')
      import
      type(handle), value :: object
    end function
    integer(c_int) function c_stream_wait(object, other) bind(c, name='hipbuf_stream_wait')
      import
      type(handle), value :: object, other
    end function
    integer(c_int) function c_stream_wait_event(object, other) bind(c, name='hipbuf_stream_wait_event')
      import
      type(handle), value :: object, other
    end function
    integer(c_int) function c_event_record(object, other) bind(c, name='hipbuf_event_record')
      import
      type(handle), value :: object, other
    end function
    integer(c_int) function c_stream_device(object, answer) bind(c, name='hipbuf_stream_device')
      import
      type(handle), value :: object
      integer(c_int), intent(inout) :: answer
    end function
    integer(c_int) function c_stream_priority(object, answer) bind(c, name='hipbuf_stream_priority')
      import
      type(handle), value :: object
      integer(c_int), intent(inout) :: answer
    end function
    integer(c_int) function c_stream_is_done(object, answer) bind(c, name='hipbuf_stream_is_done')
      import
      type(handle), value :: object
      integer(c_int), intent(inout) :: answer
    end function
    integer(c_int) function c_event_is_done(object, answer) bind(c, name='hipbuf_event_is_done')
      import
      type(handle), value :: object
      integer(c_int), intent(inout) :: answer
    end function
    integer(c_int) function c_stream_native(object, answer) bind(c, name='hipbuf_stream_native')
      import
      type(handle), value :: object
      type(c_ptr), intent(inout) :: answer
    end function
    integer(c_int) function c_stream_name(object, answer) bind(c, name='hipbuf_stream_name')
      import
      type(handle), value :: object
      type(c_ptr), intent(inout) :: answer
    end function
    integer(c_int) function c_event_native(object, answer) bind(c, name='hipbuf_event_native')
      import
      type(handle), value :: object
      type(c_ptr), intent(inout) :: answer
    end function
    integer(c_int) function c_event_create(object) bind(c, name='hipbuf_event_create')
      import
      type(handle), intent(inout) :: object
    end function
    integer(c_int) function c_stream_priority_range(lowest, highest) bind(c, name='hipbuf_stream_priority_range')
      import
      integer(c_int), intent(inout) :: lowest, highest
    end function
    integer(c_int) function c_stream_create(name, priority, non_blocking, stream) bind(c, name='hipbuf_stream_create')
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: priority, non_blocking
      type(handle), intent(inout) :: stream
    end function
    integer(c_int) function c_stream_wrap(native, stream) bind(c, name='hipbuf_stream_wrap')
      import
      type(c_ptr), value :: native
      type(handle), intent(inout) :: stream
    end function
    integer(c_int) function c_stream_equal(a, b, equal) bind(c, name='hipbuf_stream_equal')
      import
      type(handle), value :: a, b
      integer(c_int), intent(inout) :: equal
    end function
  end interface

contains

  pure integer(c_int64_t) function id_of_stream(stream) result(id)
    type(hipbuf_stream), intent(in), optional :: stream

    id = absent
    if (present(stream)) id = stream%h%id
  end function

  !> The least and the most urgent priority of the current device. Lower numbers run first.
  subroutine hipbuf_priority_range(lowest, highest, stat, errmsg)
    integer, intent(out) :: lowest, highest
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: least, most

    least = 0
    most = 0
    call report(c_stream_priority_range(least, most), stat, errmsg)
    lowest = least
    highest = most
  end subroutine

  !> Makes a stream on the current device.
  subroutine create(self, name, priority, non_blocking, stat, errmsg)
    class(hipbuf_stream), intent(inout) :: self
    character(*), intent(in), optional :: name
    integer, intent(in), optional :: priority
    logical, intent(in), optional :: non_blocking
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(name)) then
      call report(created(self, trim(name), priority, non_blocking), stat, errmsg)
    else
      call report(created(self, '', priority, non_blocking), stat, errmsg)
    end if
  end subroutine

  !> Makes every stream of an array, or none. Given the name "halo", they are "halo[0]", "halo[1]" and so on.
  subroutine hipbuf_create_streams(streams, name, priority, non_blocking, stat, errmsg)
    type(hipbuf_stream), intent(inout) :: streams(0:)
    character(*), intent(in) :: name
    integer, intent(in), optional :: priority
    logical, intent(in), optional :: non_blocking
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(len(name) + 12) :: numbered
    integer(c_int) :: status
    integer :: i, made

    status = 0
    do made = 0, size(streams) - 1
      write (numbered, '(a, "[", i0, "]")') trim(name), made
      status = created(streams(made), trim(numbered), priority, non_blocking)
      if (status /= 0) exit
    end do
    call report(status, stat, errmsg)
    do i = 0, merge(made - 1, -1, status /= 0)
      call streams(i)%destroy()
    end do
  end subroutine

  integer(c_int) function created(stream, name, priority, non_blocking) result(status)
    class(hipbuf_stream), intent(inout) :: stream
    character(*), intent(in) :: name
    integer, intent(in), optional :: priority
    logical, intent(in), optional :: non_blocking
    integer(c_int) :: urgency

    urgency = 0
    if (present(priority)) urgency = int(priority, c_int)
    status = require_unset(stream%h, 'stream')
    if (status /= 0) return
    status = c_stream_create(name//c_null_char, urgency, merge(1_c_int, 0_c_int, is_set(non_blocking)), stream%h)
  end function

  !> Borrows a hipStream_t of the current device, which the caller keeps alive. c_null_ptr is the null stream.
  subroutine wrap(self, native, stat, errmsg)
    class(hipbuf_stream), intent(inout) :: self
    type(c_ptr), intent(in) :: native
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = require_unset(self%h, 'stream')
    if (status == 0) status = c_stream_wrap(native, self%h)
    call report(status, stat, errmsg)
  end subroutine

  !> Waits for a stream that was created, and destroys it. A borrowed one is only forgotten.
  subroutine destroy(self, stat, errmsg)
    class(hipbuf_stream), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_stream_destroy(self%h)
    call report_destroyed(self%h, status, stat, errmsg)
  end subroutine

  !> Whether the variable stands for a stream that exists.
  logical function is_associated(self)
    class(hipbuf_stream), intent(in) :: self

    is_associated = exists(self%h)
  end function

  !> Whether both stand for the same stream, or both for none.
  logical function equals(self, other)
    class(hipbuf_stream), intent(in) :: self, other
    integer(c_int) :: same

    if (c_stream_equal(self%h, other%h, same) == 0) then
      equals = same /= 0
    else
      equals = is_associated(self) .eqv. is_associated(other)
    end if
  end function

  logical function differs(self, other)
    class(hipbuf_stream), intent(in) :: self, other

    differs = .not. equals(self, other)
  end function

  !> The name that it was given, up to 256 characters.
  character(256) function name_of(self, stat, errmsg)
    class(hipbuf_stream), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    character(:), allocatable :: text

    address = c_null_ptr
    call report(c_stream_name(self%h, address), stat, errmsg)
    name_of = ''
    if (.not. c_associated(address)) return
    call text_of(address, text)
    name_of = text
  end function

  !> The hipStream_t.
  type(c_ptr) function native(self, stat, errmsg)
    class(hipbuf_stream), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: answer

    answer = c_null_ptr
    call report(c_stream_native(self%h, answer), stat, errmsg)
    native = answer
  end function

  !> The device that it runs on.
  integer function device(self, stat, errmsg)
    class(hipbuf_stream), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: answer

    answer = 0
    call report(c_stream_device(self%h, answer), stat, errmsg)
    device = answer
  end function

  !> The priority that the runtime gave it.
  integer function priority(self, stat, errmsg)
    class(hipbuf_stream), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: answer

    answer = 0
    call report(c_stream_priority(self%h, answer), stat, errmsg)
    priority = answer
  end function

  !> Whether all its work is complete.
  logical function is_done(self, stat, errmsg)
    class(hipbuf_stream), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: answer

    answer = 0
    call report(c_stream_is_done(self%h, answer), stat, errmsg)
    is_done = answer /= 0
  end function

  !> Waits until it is.
  subroutine synchronize(self, at, stat, errmsg)
    class(hipbuf_stream), intent(in) :: self
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(c_stream_synchronize(self%h), stat, errmsg)
  end subroutine

  !> Tells checked mode that raw HIP has just had the host wait for the stream.
  subroutine declare_wait(self, stat, errmsg)
    class(hipbuf_stream), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(c_stream_declare_wait(self%h), stat, errmsg)
  end subroutine

  !> Makes later work on this stream come after all that is now queued on another. The host does not wait.
  subroutine wait_for_stream(self, other, stat, errmsg)
    class(hipbuf_stream), intent(in) :: self
    type(hipbuf_stream), intent(in) :: other
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(c_stream_wait(self%h, other%h), stat, errmsg)
  end subroutine

  !> The same for an event.
  subroutine wait_for_event(self, event, stat, errmsg)
    class(hipbuf_stream), intent(in) :: self
    type(hipbuf_event), intent(in) :: event
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(c_stream_wait_event(self%h, event%h), stat, errmsg)
  end subroutine

  subroutine create_event(self, stat, errmsg)
    class(hipbuf_event), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = require_unset(self%h, 'event')
    if (status == 0) status = c_event_create(self%h)
    call report(status, stat, errmsg)
  end subroutine

  !> Destroys it, whether or not it is complete.
  subroutine destroy_event(self, stat, errmsg)
    class(hipbuf_event), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_event_destroy(self%h)
    call report_destroyed(self%h, status, stat, errmsg)
  end subroutine

  logical function event_is_associated(self)
    class(hipbuf_event), intent(in) :: self

    event_is_associated = exists(self%h)
  end function

  !> Moves the event to the current end of a stream.
  subroutine record(self, stream, stat, errmsg)
    class(hipbuf_event), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(c_event_record(self%h, stream%h), stat, errmsg)
  end subroutine

  !> Whether the work before it is complete.
  logical function event_is_done(self, stat, errmsg)
    class(hipbuf_event), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: answer

    answer = 0
    call report(c_event_is_done(self%h, answer), stat, errmsg)
    event_is_done = answer /= 0
  end function

  !> Waits until it is.
  subroutine synchronize_event(self, at, stat, errmsg)
    class(hipbuf_event), intent(in) :: self
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(c_event_synchronize(self%h), stat, errmsg)
  end subroutine

  !> The hipEvent_t, which is null until it is recorded.
  type(c_ptr) function native_event(self, stat, errmsg)
    class(hipbuf_event), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: answer

    answer = c_null_ptr
    call report(c_event_native(self%h, answer), stat, errmsg)
    native_event = answer
  end function
end module
