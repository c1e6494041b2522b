! The procedures of hipbuf_array for one type of pointer. One with intent(in) also takes any target.

  !> Makes a pointer of the array's type and rank point to it, with its bounds. The host may use the elements only of
  !> pinned and managed memory.
  subroutine TYPED(point)(self, p, stat, errmsg)
    class(array_base), intent(in) :: self
    ELEMENT, pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(TYPED(hipbuf_f_point)(self%state, type_of(ZERO), p), stat, errmsg)
  end subroutine

  !> Stands for a pointer to device memory that exists already, or any section of one, with its bounds.
  subroutine TYPED(wrap)(self, memory, name, stat, errmsg)
    class(array_base), intent(inout) :: self
    ELEMENT, pointer, intent(in) :: memory(..)
    character(*), intent(in), optional :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(wrap_target(self, TYPED(target_of)(memory), name), stat, errmsg)
  end subroutine

  !> Allocates with the type and bounds of `source`, and copies it.
  subroutine TYPED(allocate_source)(self, keywords, stream, pool, memory, source, name, scope, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    procedure(only_keywords), optional :: keywords
    ELEMENT, pointer, intent(in) :: source(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), optional, target :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(keywords)) call keywords()
    call acquire_like(self, TYPED(target_of)(source), .true., stream, pool, memory, name, scope, at, stat, errmsg)
  end subroutine

  !> Allocates with the type and bounds of `mold`.
  subroutine TYPED(allocate_mold)(self, keywords, stream, mold, pool, memory, name, scope, at, stat, errmsg)
    class(array_base), intent(inout) :: self
    procedure(only_keywords), optional :: keywords
    ELEMENT, pointer, intent(in) :: mold(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    type(hipbuf_scope), optional, target :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(keywords)) call keywords()
    call acquire_like(self, TYPED(target_of)(mold), .false., stream, pool, memory, name, scope, at, stat, errmsg)
  end subroutine

  type(pointer_target) function TYPED(target_of)(p) result(found)
    ELEMENT, pointer, intent(in) :: p(..)

    if (associated(p)) then
      found%status = describe(p, found%state)
      found%state%lower(:rank(p)) = lbound(p, kind=c_int64_t)
      if (found%status == 0 .and. found%state%element /= c_sizeof(ZERO)) found%status = refuse_components()
    else
      found%status = refuse('the pointer is not associated')
    end if
  end function
