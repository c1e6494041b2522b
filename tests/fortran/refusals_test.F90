! Operands that are no data, or that the compiler replaces by a temporary.
program refusals_test
  use checks
  implicit none
  type :: ragged
    real(dp), allocatable :: values(:)
  end type
  type :: field
    type(hipbuf_array) :: values
    integer :: level = 0
  end type
  type(hipbuf_array) :: d, bytes

  call d%allocate([4], mold=0.0_dp)
  call d%copy_from(counting(4))
  call bytes%allocate_bytes(4096)
  call addresses()
  call handles()
  call allocatable_components()
  call temporaries()
  call components()
  call misaligned()
  call check(holds(d, counting(4)), 'the refused calls changed nothing')
  call bytes%free()
  call d%free()

contains

  subroutine addresses()
    real(dp), target :: a(4)
    type(c_ptr) :: host, device, table(2), back(2)
    type(hipbuf_array) :: pointers

    host = c_loc(a)
    device = d%address()
    call bytes%copy_from(host, at='upload', stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'upload: a c_ptr is an address and no data')
    call bytes%copy_to(host, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'wrap_address')
    call hipbuf_transfer(device, host, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'a c_ptr is an address and no data')
    call check(transfer(host, 0_c_intptr_t) /= transfer(device, 0_c_intptr_t), 'a c_ptr keeps its value')

    ! An array of them is data, which batched BLAS takes.
    table = [d%address(), d%address(8)]
    call pointers%allocate([2], mold=table)
    call pointers%copy_from(table)
    call pointers%copy_to(back)
    call check(c_associated(back(2), table(2)), 'a table of addresses')
    call pointers%free()
  end subroutine

  subroutine handles()
    type(hipbuf_array) :: new(2), old(2), e
    class(hipbuf_array), allocatable :: polymorphic
    type(field) :: fields(2)

    new = d
    call hipbuf_transfer(new, old, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'an array of hipbuf_array is no data')
    call check(.not. old(1)%allocated(), 'no handle was copied')
    call bytes%copy_to(new, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'an array of hipbuf_array is no data')
    call bytes%copy_from(fields, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'is no data')

    allocate (polymorphic, source=d)
    call e%allocate(mold=d)
    call e%copy_from(new(2))
    call check(holds(e, counting(4)), 'an element of an array of them')
    call e%copy_from(old(1), at='restart', stat=stat, errmsg=message)
    call refused(hipbuf_invalid_handle, 'restart: the array is not allocated')
    call e%fill(0.0_dp)
    call e%copy_from(polymorphic)
    call check(holds(e, counting(4)), 'a polymorphic one')
    call e%free()
  end subroutine

  subroutine allocatable_components()
    type(ragged) :: rows(2), others(2)
    type(hipbuf_array) :: e

    call e%allocate([2], mold=rows, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'allocatable components')
    allocate (rows(2)%values(3))
    call bytes%copy_from(rows, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'allocatable components')
    call bytes%copy_to(rows, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'allocatable components')
    call hipbuf_transfer(rows, others, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'allocatable components')
    call check(size(rows(2)%values) == 3 .and. .not. allocated(others(2)%values), 'the components are as they were')
  end subroutine

  subroutine temporaries()
    real(dp), target :: a(8)
    integer :: backwards(4)
    type(hipbuf_copy_batch) :: batch
    type(hipbuf_array) :: e

    a = counting(8)
    backwards = [4, 3, 2, 1]
    call e%allocate(mold=d)
    call e%copy_from(a(backwards))
    call check(holds(e, a(4:1:-1)), 'a vector subscript as a source')
    call batch%add(a(backwards), e, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'may be a temporary')
    call batch%add(2*a(:4), e, stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'may be a temporary')
#ifdef __GFORTRAN__
    ! Other compilers refuse these, as vector_subscript.F90 shows.
    call hipbuf_transfer(e, a(backwards), stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'may be a temporary')
    call batch%add(e, a(backwards), stat=stat, errmsg=message)
    call refused(hipbuf_usage_error, 'may be a temporary')
#endif
    call batch%add(a(::2), e)
    a = -a
    call batch%copy()
    call check(holds(e, a(::2)), 'a batch reads a section when it runs')
    call batch%destroy()
    call e%free()
  end subroutine

  !> Calls that keep an address take components only from a compiler that passes them in place.
  subroutine components()
    type, bind(c) :: mode
      real(dp) :: weight
      complex(dp) :: amplitude
    end type
    type(mode), target :: modes(3)
    type(mode), pointer :: on_device(:)
    class(*), allocatable :: anything(:)
    type(hipbuf_array) :: e, weights
    type(hipbuf_copy_batch) :: batch

    modes = mode(0, (0, 0))
    call e%allocate([3], mold=modes(1)%amplitude)
    call e%fill((1.0_dp, 2.0_dp))
    call hipbuf_transfer(e%section([1], [2]), modes(:2)%amplitude, stat=stat, errmsg=message)
    if (is_gfortran) call refused(hipbuf_usage_error, 'copy_to takes a component')
    call check(all(nint(aimag(modes%amplitude)) == merge(0, [2, 2, 0], is_gfortran)), 'a transfer to components')
    call batch%add(e, modes%amplitude, stat=stat, errmsg=message)
    if (is_gfortran) call refused(hipbuf_usage_error, 'may be a temporary')
    call batch%copy()
    call check(all(nint(real(modes%amplitude)) == merge(0, 1, is_gfortran)), 'a batch into components')
    call check(all(nint(modes%weight) == 0), 'the components between them')
    call batch%destroy()

    modes%weight = counting(3)
    call e%reallocate([3], mold=modes)
    call e%copy_from(modes)
    call c_f_pointer(e%address(), on_device, [3])
    call weights%wrap(on_device%weight, stat=stat, errmsg=message)
    if (is_gfortran) call refused(hipbuf_usage_error, 'the parent of components')
    if (is_gfortran) weights = e%as([3, 3], mold=0.0_dp)
    if (is_gfortran) weights = weights%section([1, 1], [1, 3])
    call check(holds(weights, counting(3)), 'components on the device')
    call weights%wrap(on_device%amplitude, stat=stat, errmsg=message)
    if (is_gfortran) call refused(hipbuf_usage_error, 'the parent of components')
    if (.not. is_gfortran) call refused(hipbuf_bounds_error, "no multiple of its elements' 16 bytes")
    call e%free()

    allocate (anything, source=counting(4))
    call d%copy_from(anything, stat=stat)
    call check(stat == merge(hipbuf_usage_error, 0, is_gfortran), 'an array of class(*)')
  end subroutine

  subroutine misaligned()
    type(hipbuf_array) :: other

    other = bytes%as([2], mold=0.0_dp, offset=4, stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'misaligned for real(8)')
    call check(.not. other%allocated(), 'a refused view')
    call other%wrap_address(bytes%address(2), [2], mold=0, stat=stat, errmsg=message)
    call refused(hipbuf_bounds_error, 'misaligned for integer(4)')
    other = bytes%as([2], mold=(0.0_dp, 0.0_dp), offset=8)
    call check(other%bytes() == 32, 'a complex is aligned as its parts are')
  end subroutine
end program
