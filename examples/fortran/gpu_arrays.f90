! Device arrays and streams for Fortran, as bindings of your own over hipbuf.
!
! A call that can fail takes optional `stat` and `errmsg`, as `allocate` does. Without `stat`, a failure stops the
! program with the message. A call with no `stream` comes after all work on the device and waits. One with a `stream`
! runs on it and waits for it alone, or with `async=.true.` only enqueues.
module gpu_arrays
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
  use gpu_bindings
  implicit none
  private
  public :: device_array, gpu_stream, select_device, pool_bytes_used

  !> The values of `stat` after a failure.
  integer, parameter, public :: gpu_out_of_memory = 1, gpu_bad_argument = 2, gpu_runtime_failure = 3

  !> A stream. Copies of the variable stand for the same one, until any of them destroys it.
  type :: gpu_stream
    private
    integer(c_int64_t) :: ticket = 0
  contains
    procedure :: create, destroy, synchronize, wait, native
  end type

  !> An array in device memory. Fortran can copy a variable without telling its type, so no count of copies can be
  !> right. Hence copies stand for the same memory, as pointers do, until any of them calls `free`.
  type :: device_array
    private
    integer(c_int64_t) :: ticket = 0
  contains
    procedure :: free, address, copy_from, copy_to, fill, used_on
    procedure :: allocated => is_allocated
    procedure :: shape => shape_of
    procedure, private :: allocate_i4, allocate_i8
    procedure, private :: point_to_r4, point_to_r8, point_to_c4, point_to_c8, point_to_i4, point_to_i8, point_to_l
    generic :: allocate => allocate_i4, allocate_i8
    !> Makes a Fortran pointer of the array's type and rank point to the device memory, with the array's shape.
    !> It is for offload code, and for naming sections; the host must not read or write through it.
    generic :: point_to => point_to_r4, point_to_r8, point_to_c4, point_to_c8, point_to_i4, point_to_i8, point_to_l
  end type

contains

  !> Makes a device current: by the given MPI rank, or else by the local rank that the launcher gives.
  subroutine select_device(rank, stat, errmsg)
    integer(c_int), intent(in), optional :: rank
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(gpu_c_select_device(rank), stat, errmsg)
  end subroutine

  !> The bytes of the current device's pool that are in use.
  integer(c_size_t) function pool_bytes_used() result(used)
    call report(gpu_c_pool_bytes(used))
  end function

  !> Makes a new stream on the current device.
  subroutine create(self, name, high_priority, stat, errmsg)
    class(gpu_stream), intent(inout) :: self
    character(*), intent(in) :: name
    logical, intent(in), optional :: high_priority
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(gpu_c_stream_create(self%ticket, trim(name)//c_null_char, is_set(high_priority)), stat, errmsg)
  end subroutine

  !> Waits for the stream's work.
  subroutine synchronize(self, stat, errmsg)
    class(gpu_stream), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(gpu_c_stream_synchronize(self%ticket), stat, errmsg)
  end subroutine

  !> Makes later work on this stream come after all that is now queued on `other`.
  subroutine wait(self, other, stat, errmsg)
    class(gpu_stream), intent(in) :: self, other
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(gpu_c_stream_wait(self%ticket, other%ticket), stat, errmsg)
  end subroutine

  !> The hipStream_t.
  type(c_ptr) function native(self)
    class(gpu_stream), intent(in) :: self

    call report(gpu_c_stream_native(self%ticket, native))
  end function

  !> Waits for the stream's work, and ends it.
  impure elemental subroutine destroy(self)
    class(gpu_stream), intent(inout) :: self

    call gpu_c_stream_destroy(self%ticket)
  end subroutine

  !> Allocates elements of the type and kind of `mold`: from the pool in the order of `stream`, or else with
  !> hipMalloc. What the variable held is freed, unless the call fails.
  subroutine allocate_i8(self, shape, mold, stream, stat, errmsg)
    class(device_array), intent(inout) :: self
    integer(int64), intent(in) :: shape(:)
    type(*), intent(in) :: mold(..)
    type(gpu_stream), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), allocatable :: on  ! unallocated, it is an absent argument

    if (present(stream)) on = stream%ticket
    call report(gpu_c_allocate(self%ticket, shape, size(shape), mold, on), stat, errmsg)
  end subroutine

  subroutine allocate_i4(self, shape, mold, stream, stat, errmsg)
    class(device_array), intent(inout) :: self
    integer(int32), intent(in) :: shape(:)
    type(*), intent(in) :: mold(..)
    type(gpu_stream), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call allocate_i8(self, int(shape, int64), mold, stream, stat, errmsg)
  end subroutine

  !> Frees the memory, for every copy of the variable.
  impure elemental subroutine free(self)
    class(device_array), intent(inout) :: self

    call gpu_c_free(self%ticket)
  end subroutine

  !> Whether the variable holds an array.
  logical function is_allocated(self)
    class(device_array), intent(in) :: self
    type(c_ptr) :: start
    integer(c_int64_t) :: extents(15)

    is_allocated = gpu_c_describe(self%ticket, start, extents) >= 0
  end function

  !> The extents, of which an unallocated array has none.
  function shape_of(self) result(shape)
    class(device_array), intent(in) :: self
    integer(int64), allocatable :: shape(:)
    type(c_ptr) :: start
    integer(c_int64_t) :: extents(15)
    integer :: rank

    rank = gpu_c_describe(self%ticket, start, extents)
    shape = extents(:rank)
  end function

  !> The device address of the first element, or null if there is none.
  type(c_ptr) function address(self)
    class(device_array), intent(in) :: self
    integer(c_int64_t) :: extents(15)

    if (gpu_c_describe(self%ticket, address, extents) < 0) address = c_null_ptr
  end function

  !> Tells the pool that work queued on `stream` through a raw address uses this array.
  subroutine used_on(self, stream, stat, errmsg)
    class(device_array), intent(in) :: self
    type(gpu_stream), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(gpu_c_used_on(self%ticket, stream%ticket), stat, errmsg)
  end subroutine

  !> Copies any host array or section of the same type and shape to the device. `section`, a section of a pointer
  !> from `point_to`, stands in for the whole device array.
  subroutine copy_from(self, host, section, stream, async, stat, errmsg)
    class(device_array), intent(in) :: self
    type(*), intent(in) :: host(..)
    type(*), intent(in), optional :: section(..)
    type(gpu_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), allocatable :: on

    if (present(stream)) on = stream%ticket
    call report(gpu_c_copy_from(self%ticket, host, section, on, is_set(async)), stat, errmsg)
  end subroutine

  !> The same from the device to the host.
  subroutine copy_to(self, host, section, stream, async, stat, errmsg)
    class(device_array), intent(in) :: self
    type(*), intent(inout) :: host(..)
    type(*), intent(in), optional :: section(..)
    type(gpu_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), allocatable :: on

    if (present(stream)) on = stream%ticket
    call report(gpu_c_copy_to(self%ticket, host, section, on, is_set(async)), stat, errmsg)
  end subroutine

  !> Sets the array or the section to a scalar of its type.
  subroutine fill(self, value, section, stream, async, stat, errmsg)
    class(device_array), intent(in) :: self
    type(*), intent(in) :: value(..)
    type(*), intent(in), optional :: section(..)
    type(gpu_stream), intent(in), optional :: stream
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), allocatable :: on

    if (present(stream)) on = stream%ticket
    call report(gpu_c_fill(self%ticket, value, section, on, is_set(async)), stat, errmsg)
  end subroutine

  subroutine point_to_r4(self, p, stat, errmsg)
    real(real32), pointer, intent(inout) :: p(..)
    real(real32), parameter :: mold = 0
    include 'point_to.inc'
  end subroutine

  subroutine point_to_r8(self, p, stat, errmsg)
    real(real64), pointer, intent(inout) :: p(..)
    real(real64), parameter :: mold = 0
    include 'point_to.inc'
  end subroutine

  subroutine point_to_c4(self, p, stat, errmsg)
    complex(real32), pointer, intent(inout) :: p(..)
    complex(real32), parameter :: mold = 0
    include 'point_to.inc'
  end subroutine

  subroutine point_to_c8(self, p, stat, errmsg)
    complex(real64), pointer, intent(inout) :: p(..)
    complex(real64), parameter :: mold = 0
    include 'point_to.inc'
  end subroutine

  subroutine point_to_i4(self, p, stat, errmsg)
    integer(int32), pointer, intent(inout) :: p(..)
    integer(int32), parameter :: mold = 0
    include 'point_to.inc'
  end subroutine

  subroutine point_to_i8(self, p, stat, errmsg)
    integer(int64), pointer, intent(inout) :: p(..)
    integer(int64), parameter :: mold = 0
    include 'point_to.inc'
  end subroutine

  subroutine point_to_l(self, p, stat, errmsg)
    logical, pointer, intent(inout) :: p(..)
    logical, parameter :: mold = .false.
    include 'point_to.inc'
  end subroutine

  logical(c_bool) function is_set(flag)
    logical, intent(in), optional :: flag

    is_set = .false.
    if (present(flag)) is_set = flag
  end function

  subroutine report(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(1024) :: message

    if (present(stat)) stat = status
    if (status == 0) return
    call gpu_c_message(message, len(message, c_size_t))
    if (.not. present(stat)) error stop trim(message)
    if (present(errmsg)) errmsg = message
  end subroutine
end module
