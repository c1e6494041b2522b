! The functions of fortran.cpp for one type of pointer.
    integer(c_int) function TYPED(hipbuf_f_point)(self, mold, p) bind(c)
      import
      type(array_state), intent(in), optional :: self
      type(array_state), intent(in) :: mold
      ELEMENT, pointer, intent(inout) :: p(..)
    end function
