! Timing work on the device.
module hipbuf_timers
  use, intrinsic :: iso_c_binding
  use hipbuf_calls
  use hipbuf_streams
  implicit none
  private
  public :: hipbuf_timer

  !> Measures the device's time between two points in streams of one device. It can be started again and again.
  type :: hipbuf_timer
    private
    type(handle) :: h
  contains
    procedure :: create, destroy, start, seconds
    procedure :: stop => stop_timer
  end type

  interface
    integer(c_int) function c_timer_create(timer) bind(c, name='hipbuf_timer_create')
      import
      type(handle), intent(inout) :: timer
    end function
    integer(c_int) function c_timer_destroy(timer) bind(c, name='hipbuf_timer_destroy')
      import
      type(handle), value :: timer
    end function
    integer(c_int) function c_timer_start(timer, stream) bind(c, name='hipbuf_timer_start')
      import
      type(handle), value :: timer, stream
    end function
    integer(c_int) function c_timer_stop(timer, stream) bind(c, name='hipbuf_timer_stop')
      import
      type(handle), value :: timer, stream
    end function
    integer(c_int) function c_timer_seconds(timer, time) bind(c, name='hipbuf_timer_seconds')
      import
      type(handle), value :: timer
      real(c_double), intent(inout) :: time
    end function
  end interface

contains

  subroutine create(self, stat, errmsg)
    class(hipbuf_timer), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = require_unset(self%h, 'timer')
    if (status == 0) status = c_timer_create(self%h)
    call report(status, stat, errmsg)
  end subroutine

  subroutine destroy(self, stat, errmsg)
    class(hipbuf_timer), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_timer_destroy(self%h)
    call report_destroyed(self%h, status, stat, errmsg)
  end subroutine

  !> Starts at the current end of a stream.
  subroutine start(self, stream, stat, errmsg)
    class(hipbuf_timer), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(c_timer_start(self%h, handle(id_of_stream(stream))), stat, errmsg)
  end subroutine

  !> Stops at the current end of a stream. The host does not wait.
  subroutine stop_timer(self, stream, stat, errmsg)
    class(hipbuf_timer), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(c_timer_stop(self%h, handle(id_of_stream(stream))), stat, errmsg)
  end subroutine

  !> Waits for both points, and gives the time from start to stop.
  real(c_double) function seconds(self, stat, errmsg) result(time)
    class(hipbuf_timer), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    time = 0
    call report(c_timer_seconds(self%h, time), stat, errmsg)
  end function
end module
