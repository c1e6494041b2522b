! The functions of fortran.cpp for arrays.
module hipbuf_array_calls
  use, intrinsic :: iso_c_binding
  use hipbuf_operands, only: array_state
  implicit none

  interface
    integer(c_int) function hipbuf_f_allocate(self, shape, lower, type, element, memory, stream, pool, name, &
        scope, replaces) bind(c)
      import
      type(array_state), intent(inout) :: self
      type(*), intent(in) :: shape(..)
      type(*), intent(in), optional :: lower(..)
      integer(c_int), value :: type, memory
      integer(c_size_t), value :: element
      integer(c_int64_t), value :: stream, pool
      character(kind=c_char), intent(in), optional :: name(*)
      type(c_ptr), value :: scope
      logical(c_bool), value :: replaces
    end function
    integer(c_int) function hipbuf_f_free(self) bind(c)
      import
      type(array_state), intent(inout) :: self
    end function
    integer(c_int) function hipbuf_f_wrap(self, other, address, shape, lower, pins, name) bind(c)
      import
      type(array_state), intent(inout) :: self
      type(array_state), intent(in) :: other
      type(c_ptr), value :: address
      type(*), intent(in), optional :: shape(..), lower(..)
      logical(c_bool), value :: pins
      character(kind=c_char), intent(in), optional :: name(*)
    end function
    integer(c_int) function hipbuf_f_section(self, first, last, step, part) bind(c)
      import
      type(array_state), intent(in) :: self
      type(*), intent(in), optional :: first(..), last(..), step(..)
      type(array_state), intent(inout) :: part
    end function
    integer(c_int) function hipbuf_f_reshape(self, shape, lower, mold, offset) bind(c)
      import
      type(array_state), intent(inout) :: self
      type(*), intent(in) :: shape(..)
      type(*), intent(in), optional :: lower(..), offset(..)
      type(array_state), intent(in), optional :: mold
    end function
    logical(c_bool) function hipbuf_f_is_live(self) bind(c)
      import
      type(array_state), intent(in) :: self
    end function
    integer(c_int) function hipbuf_f_address(self, offset, address) bind(c)
      import
      type(array_state), intent(in) :: self
      type(*), intent(in), optional :: offset(..)
      type(c_ptr), intent(inout) :: address
    end function
    integer(c_int) function hipbuf_f_device(self, device) bind(c)
      import
      type(array_state), intent(in) :: self
      integer(c_int), intent(inout) :: device
    end function
    integer(c_int) function hipbuf_f_used_on(self, stream) bind(c)
      import
      type(array_state), intent(in) :: self
      integer(c_int64_t), value :: stream
    end function
    integer(c_int) function hipbuf_f_copy(self, other, to_self, first, last, section, offset, stream, async) bind(c)
      import
      type(array_state), intent(in) :: self, other
      logical(c_bool), value :: to_self
      type(*), intent(in), optional :: first(..), last(..), section(..), offset(..)
      integer(c_int64_t), value :: stream
      logical(c_bool), value :: async
    end function
    integer(c_int) function hipbuf_f_fill(self, value, first, last, section, stream, async) bind(c)
      import
      type(array_state), intent(in) :: self, value
      type(*), intent(in), optional :: first(..), last(..), section(..)
      integer(c_int64_t), value :: stream
      logical(c_bool), value :: async
    end function
    integer(c_int) function hipbuf_f_memset(self, value, offset, bytes, stream, async) bind(c)
      import
      type(array_state), intent(in) :: self
      integer(c_int), value :: value
      type(*), intent(in), optional :: offset(..), bytes(..)
      integer(c_int64_t), value :: stream
      logical(c_bool), value :: async
    end function
    integer(c_int) function hipbuf_f_resize(self, shape, stream) bind(c)
      import
      type(array_state), intent(inout) :: self
      type(*), intent(in) :: shape(..)
      integer(c_int64_t), value :: stream
    end function
    integer(c_int) function hipbuf_f_prefetch(self, device, stream) bind(c)
      import
      type(array_state), intent(in) :: self
      integer(c_int), value :: device
      integer(c_int64_t), value :: stream
    end function
#define TEMPLATE "typed_array_calls.inc"
#include "each_type.inc"
  end interface
end module
