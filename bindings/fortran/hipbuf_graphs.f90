! Capturing a step once, and launching it as a whole.
module hipbuf_graphs
  use, intrinsic :: iso_c_binding
  use hipbuf_calls
  use hipbuf_streams
  implicit none
  private
  public :: hipbuf_graph

  type :: hipbuf_graph
    private
    type(handle) :: h
  contains
    procedure :: begin, launch, destroy
    procedure :: end => end_capture
  end type

  interface
    integer(c_int) function c_graph_begin(stream, graph) bind(c, name='hipbuf_graph_begin')
      import
      type(handle), value :: stream
      type(handle), intent(inout) :: graph
    end function
    integer(c_int) function c_graph_end(graph) bind(c, name='hipbuf_graph_end')
      import
      type(handle), value :: graph
    end function
    integer(c_int) function c_graph_launch(graph, stream) bind(c, name='hipbuf_graph_launch')
      import
      type(handle), value :: graph, stream
    end function
    integer(c_int) function c_graph_destroy(graph) bind(c, name='hipbuf_graph_destroy')
      import
      type(handle), value :: graph
    end function
  end interface

contains

  !> Until `end`, what is queued on `stream` and on streams that wait for it goes into the graph, and does not run.
  subroutine begin(self, stream, at, stat, errmsg)
    class(hipbuf_graph), intent(inout) :: self
    type(hipbuf_stream), intent(in) :: stream
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = require_unset(self%h, 'graph')
    if (status == 0 .and. present(at)) call set_place(at)
    if (status == 0) status = c_graph_begin(handle(id_of_stream(stream)), self%h)
    call report(status, stat, errmsg)
  end subroutine

  !> Ends the capture. If that fails the streams are usable, and the graph can only be destroyed.
  subroutine end_capture(self, stat, errmsg)
    class(hipbuf_graph), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(c_graph_end(self%h), stat, errmsg)
  end subroutine

  !> Queues its work on any stream of its device.
  subroutine launch(self, stream, at, stat, errmsg)
    class(hipbuf_graph), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(c_graph_launch(self%h, handle(id_of_stream(stream))), stat, errmsg)
  end subroutine

  !> Waits for its last launch, or abandons its capture, and destroys it.
  subroutine destroy(self, stat, errmsg)
    class(hipbuf_graph), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_graph_destroy(self%h)
    call report_destroyed(self%h, status, stat, errmsg)
  end subroutine
end module
