! Stream-ordered pools, and who holds memory. Sizes are in bytes, and integers of any kind.
module hipbuf_pools
  use, intrinsic :: iso_c_binding
  use hipbuf_calls
  implicit none
  private
  public :: hipbuf_pool, hipbuf_pool_stats, hipbuf_default_pool, hipbuf_memory_report, id_of_pool

  !> The kinds of memory.
  integer, parameter, public :: hipbuf_device = 0, hipbuf_pinned = 1, hipbuf_managed = 2

  type :: hipbuf_pool
    private
    type(handle) :: h
  contains
    procedure :: create, destroy, reserve, stats
    procedure :: trim => trim_pool
  end type

  type, bind(c) :: hipbuf_pool_stats
    integer(c_size_t) :: used = 0, reserved = 0, peak = 0, hits = 0, misses = 0
  end type

  interface
    integer(c_int) function c_pool_destroy(object) bind(c, name='hipbuf_pool_destroy')
      import
      type(handle), value :: object
    end function
    integer(c_int) function c_pool_default(object) bind(c, name='hipbuf_pool_default')
      import
      type(handle), intent(inout) :: object
    end function
    integer(c_int) function c_pool_create(memory, limit, max_idle, pool) bind(c, name='hipbuf_pool_create')
      import
      integer(c_int), value :: memory
      integer(c_size_t), value :: limit, max_idle
      type(handle), intent(inout) :: pool
    end function
    integer(c_int) function c_pool_reserve(pool, bytes) bind(c, name='hipbuf_pool_reserve')
      import
      type(handle), value :: pool
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function c_pool_trim(pool, keep) bind(c, name='hipbuf_pool_trim')
      import
      type(handle), value :: pool
      integer(c_size_t), value :: keep
    end function
    integer(c_int) function c_pool_get_stats(pool, figures) bind(c, name='hipbuf_pool_get_stats')
      import
      type(handle), value :: pool
      type(hipbuf_pool_stats), intent(inout) :: figures
    end function
    integer(c_int) function c_memory_report(text) bind(c, name='hipbuf_memory_report')
      import
      type(c_ptr), intent(inout) :: text
    end function
  end interface

contains

  pure integer(c_int64_t) function id_of_pool(pool) result(id)
    type(hipbuf_pool), intent(in), optional :: pool

    id = absent
    if (present(pool)) id = pool%h%id
  end function

  !> Who holds memory: a line for each name and place, the largest first.
  subroutine hipbuf_memory_report(text, stat, errmsg)
    character(:), allocatable, intent(out) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address

    address = c_null_ptr
    call report(c_memory_report(address), stat, errmsg)
    text = ''
    if (c_associated(address)) call text_of(address, text)
  end subroutine

  !> The current device's pool, which serves an allocation that names a stream and no pool.
  type(hipbuf_pool) function hipbuf_default_pool(stat, errmsg) result(pool)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    pool%h = handle()
    call report(c_pool_default(pool%h), stat, errmsg)
  end function

  !> Makes a pool on the current device that reserves at most `limit`, and keeps at most `max_idle` idle.
  subroutine create(self, limit, max_idle, memory, stat, errmsg)
    class(hipbuf_pool), intent(inout) :: self
    type(*), intent(in), optional :: limit(..), max_idle(..)
    integer, intent(in), optional :: memory
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: bounds(2)
    integer(c_int) :: place, status

    bounds = -1  ! which is SIZE_MAX
    place = hipbuf_device
    if (present(memory)) place = int(memory, c_int)
    status = require_unset(self%h, 'pool')
    call read_counts(limit, 'limit', bounds(1:1), status)
    call read_counts(max_idle, 'max_idle', bounds(2:2), status)
    if (status == 0) status = c_pool_create(place, bounds(1), bounds(2), self%h)
    call report(status, stat, errmsg)
  end subroutine

  !> Frees what is idle. Its live arrays stay valid.
  subroutine destroy(self, stat, errmsg)
    class(hipbuf_pool), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_pool_destroy(self%h)
    call report_destroyed(self%h, status, stat, errmsg)
  end subroutine

  !> Reserves that much more.
  subroutine reserve(self, bytes, stat, errmsg)
    class(hipbuf_pool), intent(in) :: self
    type(*), intent(in) :: bytes(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: count(1)
    integer(c_int) :: status

    count = 0
    status = 0
    call read_counts(bytes, 'bytes', count, status)
    if (status == 0) status = c_pool_reserve(self%h, count(1))
    call report(status, stat, errmsg)
  end subroutine

  !> Gives back idle memory until at most `keep` is reserved, or else all.
  subroutine trim_pool(self, keep, stat, errmsg)
    class(hipbuf_pool), intent(in) :: self
    type(*), intent(in), optional :: keep(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: count(1)
    integer(c_int) :: status

    count = 0
    status = 0
    call read_counts(keep, 'keep', count, status)
    if (status == 0) status = c_pool_trim(self%h, count(1))
    call report(status, stat, errmsg)
  end subroutine

  type(hipbuf_pool_stats) function stats(self, stat, errmsg)
    class(hipbuf_pool), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    stats = hipbuf_pool_stats()
    call report(c_pool_get_stats(self%h, stats), stat, errmsg)
  end function
end module
