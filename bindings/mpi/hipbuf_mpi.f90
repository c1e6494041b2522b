! Exchanges between MPI ranks. docs/mpi.md describes them. Indices and widths are integers of any kind.
module hipbuf_mpi
  use, intrinsic :: iso_c_binding
  use hipbuf_arrays
  use hipbuf_calls
  use hipbuf_operands
  use hipbuf_streams
  implicit none
  private
  public :: hipbuf_halo, hipbuf_redistribution, hipbuf_exchange

  !> To Fortran this is the type of mpi_f08, which has that name, component and attribute. So no module of MPI's is
  !> needed here, and none has to suit the compiler.
  type, bind(c) :: mpi_comm
    integer(c_int) :: mpi_val
  end type

  !> The same as in fortran.cpp.
  type, bind(c) :: integer_list
    integer(c_int) :: size = -1
    integer(c_int64_t) :: values(15) = 0
  end type

  !> The same as `step_parts` in plans.hpp.
  integer(c_int), parameter :: starts = 1, finishes = 2, adds = 4

  type :: plan
    private
    type(handle) :: h
  contains
    procedure :: finish, transport, destroy
  end type

  !> Fills the ghost cells around each rank's box from the cells that they mirror.
  type, extends(plan) :: hipbuf_halo
  contains
    procedure, private :: create_halo, create_halo_f08
    generic :: create => create_halo, create_halo_f08
    procedure :: start => start_halo, run => run_halo, sum => sum_halo
  end type

  !> Moves cells from one set of boxes to another.
  type, extends(plan) :: hipbuf_redistribution
  contains
    procedure, private :: create_redistribution, create_redistribution_f08
    generic :: create => create_redistribution, create_redistribution_f08
    procedure :: start => start_redistribution, run => run_redistribution
  end type

  !> Any pattern of sections, which a pair of ranks matches in order. They are added before the first start.
  type, extends(plan) :: hipbuf_exchange
  contains
    procedure, private :: create_exchange, create_exchange_f08
    generic :: create => create_exchange, create_exchange_f08
    procedure :: send, receive, start => start_exchange, run => run_exchange
  end type

  interface
    !> A bad list is refused later, inside the collective call, so that the other ranks hear of it.
    subroutine hipbuf_f_read_list(given, list) bind(c)
      import
      type(*), intent(in), optional :: given(..)
      type(integer_list), intent(inout) :: list
    end subroutine
    integer(c_int) function hipbuf_f_create_halo(made, comm, first, last, width, periodic, corners) bind(c)
      import
      type(handle), intent(inout) :: made
      integer(c_int), value :: comm
      type(integer_list), intent(in) :: first, last, width, periodic
      logical(c_bool), value :: corners
    end function
    integer(c_int) function hipbuf_f_create_redistribution(made, comm, bounds) bind(c)
      import
      type(handle), intent(inout) :: made
      integer(c_int), value :: comm
      type(integer_list), intent(in) :: bounds(4)
    end function
    integer(c_int) function hipbuf_f_create_exchange(made, comm) bind(c)
      import
      type(handle), intent(inout) :: made
      integer(c_int), value :: comm
    end function
    integer(c_int) function hipbuf_f_add_section(object, section, rank, written) bind(c)
      import
      type(handle), value :: object
      type(array_state), intent(in) :: section
      integer(c_int), value :: rank
      logical(c_bool), value :: written
    end function
    integer(c_int) function hipbuf_f_step(object, parts, arrays, count, orders, stream) bind(c)
      import
      type(handle), value :: object
      integer(c_int), value :: parts, count
      type(array_state), intent(in) :: arrays(*)
      type(integer_list), intent(in) :: orders(2)
      integer(c_int64_t), value :: stream
    end function
    integer(c_int) function c_plan_transport(object, text) bind(c, name='hipbuf_plan_transport')
      import
      type(handle), value :: object
      type(c_ptr), intent(out) :: text
    end function
    integer(c_int) function c_plan_destroy(object) bind(c, name='hipbuf_plan_destroy')
      import
      type(handle), value :: object
    end function
  end interface

contains

  !> Collective. `width` is one number, or one for each dimension.
  subroutine create_halo(self, comm, first, last, width, periodic, corners, at, stat, errmsg)
    class(hipbuf_halo), intent(inout) :: self
    integer(c_int), intent(in) :: comm
    type(*), intent(in) :: first(..), last(..)
    type(*), intent(in), optional :: width(..)
    logical, intent(in), optional :: periodic(:), corners
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(integer_list) :: lists(4)

    call hipbuf_f_read_list(first, lists(1))
    call hipbuf_f_read_list(last, lists(2))
    call hipbuf_f_read_list(width, lists(3))
    if (present(periodic)) call hipbuf_f_read_list(merge(1, 0, periodic), lists(4))
    if (present(at)) call set_place(at)
    call report(hipbuf_f_create_halo(self%h, comm, lists(1), lists(2), lists(3), lists(4), &
                                     logical(is_set(corners) .or. .not. present(corners), c_bool)), stat, errmsg)
  end subroutine

  subroutine create_halo_f08(self, comm, first, last, width, periodic, corners, at, stat, errmsg)
    class(hipbuf_halo), intent(inout) :: self
    type(mpi_comm), intent(in) :: comm
    type(*), intent(in) :: first(..), last(..)
    type(*), intent(in), optional :: width(..)
    logical, intent(in), optional :: periodic(:), corners
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call create_halo(self, comm%mpi_val, first, last, width, periodic, corners, at, stat, errmsg)
  end subroutine

  !> Collective.
  subroutine create_redistribution(self, comm, first, last, first_after, last_after, at, stat, errmsg)
    class(hipbuf_redistribution), intent(inout) :: self
    integer(c_int), intent(in) :: comm
    type(*), intent(in) :: first(..), last(..), first_after(..), last_after(..)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(integer_list) :: bounds(4)

    call hipbuf_f_read_list(first, bounds(1))
    call hipbuf_f_read_list(last, bounds(2))
    call hipbuf_f_read_list(first_after, bounds(3))
    call hipbuf_f_read_list(last_after, bounds(4))
    if (present(at)) call set_place(at)
    call report(hipbuf_f_create_redistribution(self%h, comm, bounds), stat, errmsg)
  end subroutine

  subroutine create_redistribution_f08(self, comm, first, last, first_after, last_after, at, stat, errmsg)
    class(hipbuf_redistribution), intent(inout) :: self
    type(mpi_comm), intent(in) :: comm
    type(*), intent(in) :: first(..), last(..), first_after(..), last_after(..)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call create_redistribution(self, comm%mpi_val, first, last, first_after, last_after, at, stat, errmsg)
  end subroutine

  !> Collective.
  subroutine create_exchange(self, comm, at, stat, errmsg)
    class(hipbuf_exchange), intent(inout) :: self
    integer(c_int), intent(in) :: comm
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(hipbuf_f_create_exchange(self%h, comm), stat, errmsg)
  end subroutine

  subroutine create_exchange_f08(self, comm, at, stat, errmsg)
    class(hipbuf_exchange), intent(inout) :: self
    type(mpi_comm), intent(in) :: comm
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call create_exchange(self, comm%mpi_val, at, stat, errmsg)
  end subroutine

  subroutine send(self, section, rank, at, stat, errmsg)
    class(hipbuf_exchange), intent(in) :: self
    type(hipbuf_array), intent(in) :: section
    integer(c_int), intent(in) :: rank
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(hipbuf_f_add_section(self%h, state_of(section), rank, .false._c_bool), stat, errmsg)
  end subroutine

  subroutine receive(self, section, rank, at, stat, errmsg)
    class(hipbuf_exchange), intent(in) :: self
    type(hipbuf_array), intent(in) :: section
    integer(c_int), intent(in) :: rank
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(at)) call set_place(at)
    call report(hipbuf_f_add_section(self%h, state_of(section), rank, .true._c_bool), stat, errmsg)
  end subroutine

  subroutine step(self, parts, stream, arrays, from_order, order, at, stat, errmsg)
    class(plan), intent(in) :: self
    integer(c_int), intent(in) :: parts
    type(hipbuf_stream), intent(in) :: stream
    type(hipbuf_array), intent(in) :: arrays(:)
    integer, intent(in), optional :: from_order(:), order(:)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: states(size(arrays))
    type(integer_list) :: orders(2)
    integer :: i

    do i = 1, size(arrays)
      states(i) = state_of(arrays(i))
    end do
    if (present(from_order)) call hipbuf_f_read_list(from_order, orders(1))
    if (present(order)) call hipbuf_f_read_list(order, orders(2))
    if (present(at)) call set_place(at)
    call report(hipbuf_f_step(self%h, parts, states, size(states, kind=c_int), orders, id_of_stream(stream)), stat, errmsg)
  end subroutine

  !> Queues the packing of arrays that have the box's shape with its ghost cells.
  subroutine start_halo(self, stream, fields, at, stat, errmsg)
    class(hipbuf_halo), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    type(hipbuf_array), intent(in) :: fields(:)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call step(self, starts, stream, fields, at=at, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine run_halo(self, stream, fields, at, stat, errmsg)
    class(hipbuf_halo), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    type(hipbuf_array), intent(in) :: fields(:)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call step(self, starts + finishes, stream, fields, at=at, stat=stat, errmsg=errmsg)
  end subroutine

  !> Adds each ghost cell to the cell that it mirrors.
  subroutine sum_halo(self, stream, fields, at, stat, errmsg)
    class(hipbuf_halo), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    type(hipbuf_array), intent(in) :: fields(:)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call step(self, starts + finishes + adds, stream, fields, at=at, stat=stat, errmsg=errmsg)
  end subroutine

  !> Dimension i of `to` is axis `order(i)` of the boxes, and that of `from` is axis `from_order(i)`.
  subroutine start_redistribution(self, stream, from, to, order, from_order, at, stat, errmsg)
    class(hipbuf_redistribution), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    type(hipbuf_array), intent(in) :: from, to
    integer, intent(in), optional :: order(:), from_order(:)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call step(self, starts, stream, [from, to], from_order, order, at, stat, errmsg)
  end subroutine

  subroutine run_redistribution(self, stream, from, to, order, from_order, at, stat, errmsg)
    class(hipbuf_redistribution), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    type(hipbuf_array), intent(in) :: from, to
    integer, intent(in), optional :: order(:), from_order(:)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call step(self, starts + finishes, stream, [from, to], from_order, order, at, stat, errmsg)
  end subroutine

  subroutine start_exchange(self, stream, at, stat, errmsg)
    class(hipbuf_exchange), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(hipbuf_array) :: none(0)

    call step(self, starts, stream, none, at=at, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine run_exchange(self, stream, at, stat, errmsg)
    class(hipbuf_exchange), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(hipbuf_array) :: none(0)

    call step(self, starts + finishes, stream, none, at=at, stat=stat, errmsg=errmsg)
  end subroutine

  !> Waits for the messages, and queues the rest.
  subroutine finish(self, stream, at, stat, errmsg)
    class(plan), intent(in) :: self
    type(hipbuf_stream), intent(in) :: stream
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(hipbuf_array) :: none(0)

    call step(self, finishes, stream, none, at=at, stat=stat, errmsg=errmsg)
  end subroutine

  !> How this rank's messages travel, as HIPBUF_MPI spells it, or 'none'.
  character(13) function transport(self)
    class(plan), intent(in) :: self
    character(:), allocatable :: text
    type(c_ptr) :: address

    call report(c_plan_transport(self%h, address))
    call text_of(address, text)
    transport = text
  end function

  !> It waits for no other rank, and may come after MPI_Finalize.
  subroutine destroy(self, stat, errmsg)
    class(plan), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report_destroyed(self%h, c_plan_destroy(self%h), stat, errmsg)
  end subroutine
end module
