! Lending an array to code that knows nothing of streams, such as MPI.
module hipbuf_loans
  use, intrinsic :: iso_c_binding
  use hipbuf_arrays
  use hipbuf_calls
  use hipbuf_operands
  implicit none
  private
  public :: hipbuf_loan

  !> Between `begin` and `end` the array's memory stays, and checked mode reports the library's work on it.
  type :: hipbuf_loan
    private
    type(handle) :: h
  contains
    procedure :: begin => begin_loan
    procedure :: end => end_loan
  end type

  interface
    integer(c_int) function hipbuf_f_lend(array, loan) bind(c)
      import
      type(array_state), intent(in) :: array
      type(handle), intent(inout) :: loan
    end function
    integer(c_int) function c_loan_end(loan) bind(c, name='hipbuf_loan_end')
      import
      type(handle), value :: loan
    end function
  end interface

contains

  !> Waits for the library's work on a contiguous array. Its pointer or address is then anyone's to use.
  subroutine begin_loan(self, array, at, stat, errmsg)
    class(hipbuf_loan), intent(inout) :: self
    type(hipbuf_array), intent(in) :: array
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = require_unset(self%h, 'loan')
    if (status == 0 .and. present(at)) call set_place(at)
    if (status == 0) status = hipbuf_f_lend(state_of(array), self%h)
    call report(status, stat, errmsg)
  end subroutine

  subroutine end_loan(self, stat, errmsg)
    class(hipbuf_loan), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report_destroyed(self%h, c_loan_end(self%h), stat, errmsg)
  end subroutine
end module
