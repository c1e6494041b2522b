! The functions of fortran.cpp for one type of pointer.
    integer(c_int) function TYPED(hipbuf_f_point)(self, p) bind(c)
      import
      type(array_state), intent(in), optional :: self
      ELEMENT, pointer, intent(inout) :: p(..)
    end function
