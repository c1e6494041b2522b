! Freeing arrays when a variable goes.
module hipbuf_scopes
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: hipbuf_scope, address_of_scope

  !> A variable or component that frees, when it goes, the arrays that were allocated with it. A copy frees nothing.
  type :: hipbuf_scope
    private
    integer(c_int64_t) :: number = 0
  contains
    final :: end_scope
  end type

  interface
    subroutine hipbuf_f_end_scope(scope) bind(c)
      import
      type(c_ptr), value :: scope
    end subroutine
  end interface

contains

  type(c_ptr) function address_of_scope(scope)
    type(hipbuf_scope), target :: scope

    address_of_scope = c_loc(scope%number)
  end function

  impure elemental subroutine end_scope(self)
    type(hipbuf_scope), intent(inout), target :: self

    if (self%number /= 0) call hipbuf_f_end_scope(c_loc(self%number))
  end subroutine
end module
