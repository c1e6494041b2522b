! Differentiates a periodic field along x, y and z on any number of MPI ranks, and checks the result. For each axis the
! field moves to pencils, in which a rank has whole lines along that axis, and the derivative moves back.
program pencils
  use, intrinsic :: iso_fortran_env, only: dp => real64, error_unit
  use hipbuf
  use hipbuf_mpi
  use mpi_f08
  implicit none

  integer, parameter :: n(3) = [34, 29, 38]
  real(dp), parameter :: spacing(3) = 2*acos(-1.0_dp)/n
  !> The axes of each kind of pencil as they lie in memory: its lines first.
  integer, parameter :: order(3, 3) = reshape([1, 2, 3, 2, 1, 3, 3, 1, 2], [3, 3])

  integer :: first(3, 3), last(3, 3)  ! this rank's box in each kind
  integer :: rank, axis
  type(hipbuf_stream) :: s
  type(hipbuf_program) :: source
  type(hipbuf_kernel) :: differentiate
  type(hipbuf_array) :: u
  real(dp) :: error

  if (command_argument_count() > 0) call show_usage()
  call hipbuf_select_device()  ! before MPI_Init, where a GPU-aware MPI looks for the device
  call MPI_Init()
  call split_domain()
  call s%create('pencils')
  call source%create('derivative.hip')
  call differentiate%create(source, 'differentiate')
  call u%allocate(extents(1), mold=0.0_dp, name='u')
  call u%copy_from(wave(0))

  do axis = 1, 3
    error = max(0.0_dp, maxval(abs(derivative(axis) - wave(axis))))
    call MPI_Allreduce(MPI_IN_PLACE, error, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD)
    if (rank == 0) print '(3a, es9.2)', 'the largest error along ', 'xyz'(axis:axis), ' is', error
    if (.not. error < spacing(axis)**4/30) error stop 'that is more than the scheme allows'
  end do

  call u%free()
  call differentiate%destroy()
  call source%destroy()
  call s%destroy()
  call MPI_Finalize()

contains

  !> The derivative of u, in x-pencils. A solver would keep the plans and the arrays from step to step.
  function derivative(along) result(values)
    integer, intent(in) :: along
    real(dp), allocatable :: values(:, :, :)
    type(hipbuf_redistribution) :: there, back
    type(hipbuf_scope) :: scope
    type(hipbuf_array) :: lines, slopes, slopes_in_x

    call there%create(MPI_COMM_WORLD, first(:, 1), last(:, 1), first(:, along), last(:, along))
    call back%create(MPI_COMM_WORLD, first(:, along), last(:, along), first(:, 1), last(:, 1))
    call lines%allocate(extents(along), mold=0.0_dp, stream=s, scope=scope)
    call slopes%allocate(mold=lines, stream=s, scope=scope)
    call slopes_in_x%allocate(mold=u, stream=s, scope=scope)
    call differentiate%set_argument(0, lines)
    call differentiate%set_argument(1, slopes)
    call differentiate%set_argument(2, n(along))
    call differentiate%set_argument(3, lines%size())
    call differentiate%set_argument(4, spacing(along))

    call there%run(s, u, lines, order=order(:, along))
    call differentiate%launch((lines%size() + 255)/256, 256, s)
    call back%run(s, slopes, slopes_in_x, from_order=order(:, along))

    values = wave(0)
    call slopes_in_x%copy_to(values, stream=s)
    call there%destroy()
    call back%destroy()
  end function

  !> A grid of ranks cuts the two axes that do not run along a pencil.
  subroutine split_domain()
    integer :: ranks, grid(2), place(2), kind

    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    grid = 0
    call MPI_Dims_create(ranks, 2, grid)
    place = [mod(rank, grid(1)), rank/grid(1)]
    do kind = 1, 3
      first(order(:, kind), kind) = [1, n(order(2:, kind))*place/grid + 1]
      last(order(:, kind), kind) = [n(kind), n(order(2:, kind))*(place + 1)/grid]
    end do
  end subroutine

  function extents(kind)
    integer, intent(in) :: kind
    integer :: extents(3)

    extents = last(order(:, kind), kind) - first(order(:, kind), kind) + 1
  end function

  !> A product of sines in this rank's x-pencil or, unless `along` is 0, its exact derivative.
  function wave(along) result(values)
    integer, intent(in) :: along
    real(dp) :: values(first(1, 1):last(1, 1), first(2, 1):last(2, 1), first(3, 1):last(3, 1)), angles(3)
    integer :: i, j, k

    do k = first(3, 1), last(3, 1)
      do j = first(2, 1), last(2, 1)
        do i = first(1, 1), last(1, 1)
          angles = [i, j, k]*spacing + [0.3_dp, 1.1_dp, 2.0_dp]
          values(i, j, k) = product(merge(cos(angles), sin(angles), [1, 2, 3] == along))
        end do
      end do
    end do
  end function

  subroutine show_usage()
    character(*), parameter :: usage = 'usage: mpiexec -n RANKS pencils    (in the folder that has derivative.hip)'
    character(7) :: word

    call get_command_argument(1, word)
    if (command_argument_count() == 1 .and. word == '--help') then
      print '(a)', usage
      stop
    end if
    write (error_unit, '(a)') usage
    stop 1
  end subroutine
end program
