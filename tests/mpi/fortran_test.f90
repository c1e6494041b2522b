! The module hipbuf_mpi.
program fortran_test
  use checks
  use hipbuf_mpi
  implicit none

  !> As mpi_f08 has it.
  type, bind(c) :: mpi_comm
    integer(c_int) :: mpi_val
  end type

  interface
    integer(c_int) function start_world(rank, ranks) bind(c)
      import
      integer(c_int), intent(out) :: rank, ranks
    end function
    subroutine end_world() bind(c)
    end subroutine
  end interface

  integer(c_int) :: comm, rank, ranks
  type(hipbuf_stream) :: s
  type(hipbuf_exchange) :: late

  call s%create()
  comm = start_world(rank, ranks)
  call halos()
  call transposes()
  call exchanges()
  call end_world()
  call late%run(s, stat=stat, errmsg=message)
  call refused(hipbuf_usage_error, 'after MPI_Finalize')
  call late%destroy()
  call s%destroy()

contains

  !> The cells of a box, numbered through a domain of 3 by 2*ranks that is periodic along the second axis.
  function numbered(first, last) result(cells)
    integer, intent(in) :: first(2), last(2)
    real(dp) :: cells(first(1):last(1), first(2):last(2))
    integer :: i, j

    cells = reshape([((i + 10*modulo(j - 1, 2*ranks), i=first(1), last(1)), j=first(2), last(2))], shape(cells))
  end function

  subroutine halos()
    type(hipbuf_halo) :: halo
    type(hipbuf_scope) :: scope
    type(hipbuf_array) :: u, counts, flags, missing
    integer :: first(2), last(2), counted(3, 8)
    real(dp) :: found(3, 8)

    first = [1, 2*rank + 1]
    last = [3, 2*rank + 2]
    call halo%create(comm, first, last, periodic=[.true.], stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'periodic has 1 values, and needs 2')
    call halo%create(comm, first, last, width=1.5, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'width must be')
    call halo%create(mpi_comm(comm), first, int(last, c_int64_t), width=[0, 3], periodic=[.false., .true.])
    call check((halo%transport() == 'none') .eqv. (ranks == 1), 'the transport')

    call u%allocate([3, 8], mold=0.0_dp, lower=first - [0, 3], stream=s, scope=scope)
    call counts%allocate([3, 8], mold=0, scope=scope)
    call flags%allocate([3, 8], mold=.true., scope=scope)
    call u%fill(-1.0_dp)
    call u%copy_from(numbered(first, last), first=first, last=last)
    call counts%fill(1)
    if (rank /= 0) missing = u
    call halo%run(s, [missing], stat=stat, errmsg=message)
    call check(stat /= 0 .and. index(message, 'not allocated') > 0, 'one rank has no array')
    call halo%start(s, [u, counts])
    call halo%finish(s)
    call u%copy_to(found)
    call check(all(same(found, numbered(first - [0, 3], last + [0, 3]))), 'a halo that is wider than a neighbour')

    call halo%sum(s, [counts])
    call counts%copy_to(counted)
    call check(all(counted(:, 4:5) == 4) .and. all(counted(:, :3) == 1), 'a sum')
    call halo%sum(s, [flags], stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'not of numbers')
    call halo%destroy()
  end subroutine

  !> The first rank gathers the domain transposed, and the others' boxes are empty.
  subroutine transposes()
    type(hipbuf_redistribution) :: there, back
    type(hipbuf_scope) :: scope
    type(hipbuf_array) :: part, whole
    integer :: first(2), last(2), rows
    real(dp) :: found(3, 2), gathered(2*ranks, 3)

    first = [1, 2*rank + 1]
    last = [3, 2*rank + 2]
    rows = merge(2*ranks, -5, rank == 0)
    call there%create(comm, first, last, [1, 1], [3, rows])
    call back%create(mpi_comm(comm), [1, 1], [3, rows], first, last)
    call part%allocate([3, 2], mold=0.0_dp, scope=scope)
    call whole%allocate([max(rows, 0), 3], mold=0.0_dp, scope=scope)
    call part%copy_from(numbered(first, last))
    call there%run(s, part, whole, order=[2, 2], stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'each axis from 1 to 2 once')
    call there%run(s, part, whole, order=[2, 1])
    if (rank == 0) call whole%copy_to(gathered)
    if (rank == 0) call check(all(same(gathered, transpose(numbered([1, 1], [3, rows])))), 'a transpose')
    call part%fill(0.0_dp)
    call back%start(s, whole, part, from_order=[2, 1])
    call back%finish(s)
    call part%copy_to(found)
    call check(all(same(found, numbered(first, last))), 'the way back')
    call there%destroy()
    call back%destroy()
  end subroutine

  subroutine exchanges()
    type(hipbuf_scope) :: scope
    type(hipbuf_array) :: values

    call values%allocate([4], mold=0.0_dp, scope=scope)
    call values%copy_from(counting(4) + 10*rank)
    call late%create(comm)
    call late%send(values%section([1], [3], [2]), modulo(rank + 1, ranks))
    call late%receive(values%section([4], [2], [-2]), modulo(rank - 1, ranks))
    call late%run(s)
    call check(holds(values, [1, 3, 3, 1] + 10.0_dp*modulo(rank - [0, 1, 0, 1], ranks)), 'an exchange of sections')
  end subroutine
end program
