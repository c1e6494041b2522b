! The interfaces of the functions in bindings.cpp. Programs use gpu_arrays, not this module.
module gpu_bindings
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    subroutine gpu_c_message(text, size) bind(c)
      import
      character(kind=c_char), intent(out) :: text(*)
      integer(c_size_t), value :: size
    end subroutine

    integer(c_int) function gpu_c_select_device(rank) bind(c)
      import
      integer(c_int), intent(in), optional :: rank
    end function

    integer(c_int) function gpu_c_pool_bytes(used) bind(c)
      import
      integer(c_size_t), intent(out) :: used
    end function

    integer(c_int) function gpu_c_stream_create(stream, name, high_priority) bind(c)
      import
      integer(c_int64_t), intent(inout) :: stream
      character(kind=c_char), intent(in) :: name(*)
      logical(c_bool), value :: high_priority
    end function

    subroutine gpu_c_stream_destroy(stream) bind(c)
      import
      integer(c_int64_t), intent(inout) :: stream
    end subroutine

    integer(c_int) function gpu_c_stream_synchronize(stream) bind(c)
      import
      integer(c_int64_t), value :: stream
    end function

    integer(c_int) function gpu_c_stream_wait(stream, other) bind(c)
      import
      integer(c_int64_t), value :: stream, other
    end function

    integer(c_int) function gpu_c_stream_native(stream, native) bind(c)
      import
      integer(c_int64_t), value :: stream
      type(c_ptr), intent(out) :: native
    end function

    integer(c_int) function gpu_c_allocate(array, shape, rank, mold, stream) bind(c)
      import
      integer(c_int64_t), intent(inout) :: array
      integer(c_int64_t), intent(in) :: shape(*)
      integer(c_int), value :: rank
      type(*), intent(in) :: mold(..)
      integer(c_int64_t), intent(in), optional :: stream
    end function

    subroutine gpu_c_free(array) bind(c)
      import
      integer(c_int64_t), intent(inout) :: array
    end subroutine

    integer(c_int) function gpu_c_describe(array, address, shape) bind(c)
      import
      integer(c_int64_t), value :: array
      type(c_ptr), intent(out) :: address
      integer(c_int64_t), intent(out) :: shape(15)
    end function

    integer(c_int) function gpu_c_check_pointer(array, mold, rank) bind(c)
      import
      integer(c_int64_t), value :: array
      type(*), intent(in) :: mold(..)
      integer(c_int), value :: rank
    end function

    integer(c_int) function gpu_c_used_on(array, stream) bind(c)
      import
      integer(c_int64_t), value :: array, stream
    end function

    integer(c_int) function gpu_c_copy_from(array, host, section, stream, async) bind(c)
      import
      integer(c_int64_t), value :: array
      type(*), intent(in) :: host(..)
      type(*), intent(in), optional :: section(..)
      integer(c_int64_t), intent(in), optional :: stream
      logical(c_bool), value :: async
    end function

    integer(c_int) function gpu_c_copy_to(array, host, section, stream, async) bind(c)
      import
      integer(c_int64_t), value :: array
      type(*), intent(inout) :: host(..)
      type(*), intent(in), optional :: section(..)
      integer(c_int64_t), intent(in), optional :: stream
      logical(c_bool), value :: async
    end function

    integer(c_int) function gpu_c_fill(array, value, section, stream, async) bind(c)
      import
      integer(c_int64_t), value :: array
      type(*), intent(in) :: value(..)
      type(*), intent(in), optional :: section(..)
      integer(c_int64_t), intent(in), optional :: stream
      logical(c_bool), value :: async
    end function
  end interface
end module
