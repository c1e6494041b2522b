! Freeing arrays when a variable goes.
module hipbuf_scopes
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: hipbuf_scope, address_of_scope

  type :: owner
    integer(c_int64_t) :: number = 0
  contains
    final :: end_scope
  end type

  !> A variable or component that frees, when it goes, the arrays that were allocated with it. A copy frees nothing.
  !> The owner is known by its address. It is allocatable, so that it stays where it is when gfortran moves a function's
  !> result, while a copy gets another. A final procedure of the scope itself would make gfortran 14 free it twice.
  type :: hipbuf_scope
    private
    type(owner), allocatable :: owner
  end type

  interface
    subroutine hipbuf_f_end_scope(scope) bind(c)
      import
      type(c_ptr), value :: scope
    end subroutine
    subroutine hipbuf_f_lock_scopes() bind(c)
    end subroutine
    subroutine hipbuf_f_unlock_scopes() bind(c)
    end subroutine
  end interface

contains

  type(c_ptr) function address_of_scope(scope)
    type(hipbuf_scope), target :: scope

    call hipbuf_f_lock_scopes()
    if (.not. allocated(scope%owner)) allocate (scope%owner)
    call hipbuf_f_unlock_scopes()
    address_of_scope = c_loc(scope%owner%number)
  end function

  impure elemental subroutine end_scope(self)
    type(owner), intent(inout), target :: self

    if (self%number /= 0) call hipbuf_f_end_scope(c_loc(self%number))
  end subroutine
end module
