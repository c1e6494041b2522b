! Choosing a device, and asking about it. Devices are numbered from 0, and an absent one is the current one.
module hipbuf_devices
  use, intrinsic :: iso_c_binding
  use hipbuf_calls
  implicit none
  private
  public :: hipbuf_device_info, hipbuf_count_devices, hipbuf_current_device, hipbuf_set_device, hipbuf_select_device
  public :: hipbuf_describe_device, hipbuf_openmp_device, hipbuf_synchronize, hipbuf_shut_down

  !> What a device is, and what it allows a kernel. Versions are a major and a minor number.
  type :: hipbuf_device_info
    character(256) :: name = '', architecture = ''
    integer(c_size_t) :: free_bytes = 0, total_bytes = 0
    integer(c_int) :: capability(2) = 0, driver_version(2) = 0, runtime_version(2) = 0
    integer(c_size_t) :: warp_size = 0, multiprocessors = 0, max_threads_per_block = 0, shared_memory_per_block = 0
    integer(c_size_t) :: max_block(3) = 0, max_grid(3) = 0
  end type

  type, bind(c) :: c_device_info
    character(kind=c_char) :: name(256), architecture(256)
    integer(c_size_t) :: bytes(2)
    integer(c_int) :: versions(2, 3)
    integer(c_size_t) :: limits(4), max_block(3), max_grid(3)
  end type

  interface
    integer(c_int) function c_device_count(count) bind(c, name='hipbuf_device_count')
      import
      integer(c_int), intent(inout) :: count
    end function
    integer(c_int) function c_device_current(device) bind(c, name='hipbuf_device_current')
      import
      integer(c_int), intent(inout) :: device
    end function
    integer(c_int) function c_device_make_current(device) bind(c, name='hipbuf_device_make_current')
      import
      integer(c_int), value :: device
    end function
    integer(c_int) function c_device_make_default(device) bind(c, name='hipbuf_device_make_default')
      import
      integer(c_int), value :: device
    end function
    integer(c_int) function c_device_for_rank(rank, device) bind(c, name='hipbuf_device_for_rank')
      import
      integer(c_int), value :: rank
      integer(c_int), intent(inout) :: device
    end function
    integer(c_int) function c_device_for_local_rank(device) bind(c, name='hipbuf_device_for_local_rank')
      import
      integer(c_int), intent(inout) :: device
    end function
    integer(c_int) function c_device_describe(device, info) bind(c, name='hipbuf_device_describe')
      import
      integer(c_int), value :: device
      type(c_device_info), intent(out) :: info
    end function
    integer(c_int) function c_device_openmp_number(device, number) bind(c, name='hipbuf_device_openmp_number')
      import
      integer(c_int), value :: device
      integer(c_int), intent(inout) :: number
    end function
    integer(c_int) function c_device_synchronize(device) bind(c, name='hipbuf_device_synchronize')
      import
      integer(c_int), value :: device
    end function
    integer(c_int) function c_shutdown() bind(c, name='hipbuf_shutdown')
      import
    end function
  end interface

contains

  !> The number of devices, which is 0 with no GPU.
  integer function hipbuf_count_devices() result(count)
    integer(c_int) :: answer

    answer = 0
    call report(c_device_count(answer))
    count = answer
  end function

  !> The calling thread's current device.
  integer function hipbuf_current_device(stat, errmsg) result(device)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: id

    call report(choose(id), stat, errmsg)
    device = id
  end function

  !> Makes a device the calling thread's current one.
  subroutine hipbuf_set_device(device, stat, errmsg)
    integer, intent(in) :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(c_device_make_current(int(device, c_int)), stat, errmsg)
  end subroutine

  !> The same by the given MPI rank, or else by the rank on this node that the launcher gives.
  !> It also holds for every thread that has not chosen a device.
  subroutine hipbuf_select_device(rank, stat, errmsg)
    integer, intent(in), optional :: rank
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: id, status

    id = -1
    if (present(rank)) then
      status = c_device_for_rank(int(rank, c_int), id)
    else
      status = c_device_for_local_rank(id)
    end if
    if (status == 0) status = c_device_make_default(id)
    call report(status, stat, errmsg)
  end subroutine

  !> What a device is, with its free memory now.
  type(hipbuf_device_info) function hipbuf_describe_device(device, stat, errmsg) result(info)
    integer, intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_device_info) :: c
    integer(c_int) :: id, status

    status = choose(id, device)
    if (status == 0) status = c_device_describe(id, c)
    call report(status, stat, errmsg)
    info = hipbuf_device_info()
    if (status /= 0) return
    info = hipbuf_device_info(padded(c%name), padded(c%architecture), c%bytes(1), c%bytes(2), c%versions(:, 1), &
                              c%versions(:, 2), c%versions(:, 3), c%limits(1), c%limits(2), c%limits(3), c%limits(4), &
                              c%max_block, c%max_grid)
  end function

  !> The number that OpenMP's `device` clause and `omp_set_default_device` know the same GPU by.
  integer function hipbuf_openmp_device(device, stat, errmsg) result(number)
    integer, intent(in), optional :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: id, answer, status

    answer = -1
    status = choose(id, device)
    if (status == 0) status = c_device_openmp_number(id, answer)
    call report(status, stat, errmsg)
    number = answer
  end function

  !> Waits for all work on a device.
  subroutine hipbuf_synchronize(device, at, stat, errmsg)
    integer, intent(in), optional :: device
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: id, status

    status = choose(id, device)
    if (status == 0 .and. present(at)) call set_place(at)
    if (status == 0) status = c_device_synchronize(id)
    call report(status, stat, errmsg)
  end subroutine

  !> Joins the library's threads and gives back all that it keeps for reuse.
  subroutine hipbuf_shut_down(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(c_shutdown(), stat, errmsg)
  end subroutine

  integer(c_int) function choose(id, device) result(status)
    integer(c_int), intent(out) :: id
    integer, intent(in), optional :: device

    id = -1
    status = 0
    if (present(device)) id = int(device, c_int)
    if (.not. present(device)) status = c_device_current(id)
  end function

  pure character(256) function padded(letters)
    character(kind=c_char), intent(in) :: letters(256)

    padded = transfer(letters, padded)
    padded(index(padded, c_null_char):) = ''
  end function
end module
