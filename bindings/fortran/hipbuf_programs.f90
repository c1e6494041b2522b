! Kernels that are compiled at run time, from a file.
module hipbuf_programs
  use, intrinsic :: iso_c_binding
  use hipbuf_calls
  use hipbuf_operands
  use hipbuf_streams
  implicit none
  private
  public :: hipbuf_program, hipbuf_kernel, hipbuf_kernel_limits

  !> A source file with its flags. Nothing is compiled until a kernel is asked for.
  type :: hipbuf_program
    private
    type(handle) :: h
  contains
    procedure :: create, destroy
  end type

  !> A kernel with its arguments, which are kept between launches. It outlives its program.
  type :: hipbuf_kernel
    private
    type(handle) :: h
  contains
    procedure :: create => create_kernel
    procedure :: destroy => destroy_kernel
    procedure :: limits, set_argument, set_argument_bytes, launch
  end type

  type, bind(c) :: hipbuf_kernel_limits
    integer(c_size_t) :: max_threads_per_block = 0, max_dynamic_shared_bytes = 0, static_shared_bytes = 0, registers = 0
  end type

  interface
    integer(c_int) function c_program_destroy(object) bind(c, name='hipbuf_program_destroy')
      import
      type(handle), value :: object
    end function
    integer(c_int) function c_kernel_destroy(object) bind(c, name='hipbuf_kernel_destroy')
      import
      type(handle), value :: object
    end function
    integer(c_int) function c_program_create(path, flags, made) bind(c, name='hipbuf_program_create')
      import
      character(kind=c_char), intent(in) :: path(*), flags(*)
      type(handle), intent(inout) :: made
    end function
    integer(c_int) function c_kernel_create(source, name, made) bind(c, name='hipbuf_kernel_create')
      import
      type(handle), value :: source
      character(kind=c_char), intent(in) :: name(*)
      type(handle), intent(inout) :: made
    end function
    integer(c_int) function c_kernel_get_limits(kernel, most) bind(c, name='hipbuf_kernel_get_limits')
      import
      type(handle), value :: kernel
      type(hipbuf_kernel_limits), intent(inout) :: most
    end function
    integer(c_int) function c_kernel_launch(kernel, grid, block, shared_bytes, stream) &
        bind(c, name='hipbuf_kernel_launch')
      import
      type(handle), value :: kernel, stream
      integer(c_size_t), intent(in) :: grid(3), block(3)
      integer(c_size_t), value :: shared_bytes
    end function
    integer(c_int) function hipbuf_f_set_argument(kernel, index, value) bind(c)
      import
      type(handle), value :: kernel
      integer(c_int), value :: index
      type(array_state), intent(in) :: value
    end function
    integer(c_int) function c_kernel_set_value(kernel, index, type, value, size) bind(c, name='hipbuf_kernel_set_value')
      import
      type(handle), value :: kernel
      integer(c_int), value :: index, type
      type(c_ptr), value :: value
      integer(c_size_t), value :: size
    end function
  end interface

contains

  !> Reads a file. `flags` are options for the compiler with blanks between them; quotes keep blanks in one.
  subroutine create(self, file, flags, stat, errmsg)
    class(hipbuf_program), intent(inout) :: self
    character(*), intent(in) :: file
    character(*), intent(in), optional :: flags
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = require_unset(self%h, 'program')
    if (status == 0 .and. present(flags)) then
      status = c_program_create(trim(file)//c_null_char, flags//c_null_char, self%h)
    else if (status == 0) then
      status = c_program_create(trim(file)//c_null_char, c_null_char, self%h)
    end if
    call report(status, stat, errmsg)
  end subroutine

  !> Destroys it. Its kernels stay.
  subroutine destroy(self, stat, errmsg)
    class(hipbuf_program), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_program_destroy(self%h)
    call report_destroyed(self%h, status, stat, errmsg)
  end subroutine

  !> The kernel with that name or C++ name expression, compiled now unless the cache has it.
  subroutine create_kernel(self, program, name, stat, errmsg)
    class(hipbuf_kernel), intent(inout) :: self
    type(hipbuf_program), intent(in) :: program
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = require_unset(self%h, 'kernel')
    if (status == 0) status = c_kernel_create(program%h, trim(name)//c_null_char, self%h)
    call report(status, stat, errmsg)
  end subroutine

  !> Destroys it. Unloading the last kernel of a program waits for the device.
  subroutine destroy_kernel(self, stat, errmsg)
    class(hipbuf_kernel), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_kernel_destroy(self%h)
    call report_destroyed(self%h, status, stat, errmsg)
  end subroutine

  !> What it may use, and does use, on the current device.
  type(hipbuf_kernel_limits) function limits(self, stat, errmsg)
    class(hipbuf_kernel), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    limits = hipbuf_kernel_limits()
    call report(c_kernel_get_limits(self%h, limits), stat, errmsg)
  end function

  !> Sets the argument at `index`, from 0, to a hipbuf_array, a pointer to device memory, or a copy of a scalar.
  subroutine set_argument(self, index, value, stat, errmsg)
    class(hipbuf_kernel), intent(in) :: self
    integer, intent(in) :: index
    class(*), intent(in), target :: value(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: given
    integer(c_int) :: status

    status = hipbuf_f_describe_class(value, storage_size(value, c_size_t), given)
    if (.not. is_described(status, given)) status = describe_value(value, given)
    if (status == 0) status = hipbuf_f_set_argument(self%h, int(index, c_int), given)
    call report(status, stat, errmsg)
  end subroutine

  !> Sets it to a copy of the bytes at an address on the host, which suit any parameter of their size.
  subroutine set_argument_bytes(self, index, address, bytes, stat, errmsg)
    class(hipbuf_kernel), intent(in) :: self
    integer, intent(in) :: index
    type(c_ptr), intent(in) :: address
    type(*), intent(in) :: bytes(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int), parameter :: any_type = 0
    integer(c_size_t) :: count(1)
    integer(c_int) :: status

    count = 0
    status = 0
    call read_counts(bytes, 'bytes', count, status)
    if (status == 0) status = c_kernel_set_value(self%h, int(index, c_int), any_type, address, count(1))
    call report(status, stat, errmsg)
  end subroutine

  !> Checks the arguments against the parameters, and queues `grid` blocks of `block` threads, each of 1 to 3 axes.
  subroutine launch(self, grid, block, stream, shared_bytes, at, stat, errmsg)
    class(hipbuf_kernel), intent(in) :: self
    type(*), intent(in) :: grid(..), block(..)
    type(hipbuf_stream), intent(in) :: stream
    type(*), intent(in), optional :: shared_bytes(..)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: blocks(3), threads(3), shared(1)
    integer(c_int) :: status

    blocks = 1
    threads = 1
    shared = 0
    status = 0
    call read_counts(grid, 'grid', blocks, status)
    call read_counts(block, 'block', threads, status)
    call read_counts(shared_bytes, 'shared_bytes', shared, status)
    if (status == 0 .and. present(at)) call set_place(at)
    if (status == 0) status = c_kernel_launch(self%h, blocks, threads, shared(1), handle(id_of_stream(stream)))
    call report(status, stat, errmsg)
  end subroutine
end module
