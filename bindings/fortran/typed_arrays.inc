! The procedures of hipbuf_array for one type of pointer. One with intent(in) also takes any target.

  !> Makes a pointer of the array's type and rank point to it, with its bounds. The host may use the elements only of
  !> pinned and managed memory.
  subroutine TYPED(point)(self, p, stat, errmsg)
    class(array_base), intent(in) :: self
    ELEMENT, pointer, intent(inout) :: p(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call report(TYPED(hipbuf_f_point)(self%state, p), stat, errmsg)
  end subroutine

  !> Stands for a pointer to device memory that exists already, or any section of one, with its bounds.
  subroutine TYPED(wrap)(self, memory, name, stat, errmsg)
    class(array_base), intent(inout) :: self
    ELEMENT, pointer, intent(in) :: memory(..)
    character(*), intent(in), optional :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: like
    integer(c_int) :: status

    status = TYPED(describe_target)(memory, like)
    if (status == 0) status = borrow(self, like, .false., c_null_ptr, name=name)
    call report(status, stat, errmsg)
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
    type(array_state) :: like
    integer(c_int) :: status

    if (present(keywords)) call keywords()
    status = TYPED(describe_target)(source, like)
    call acquire_like(self, status, like, .true., stream, pool, memory, name, scope, at, stat, errmsg)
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
    type(array_state) :: like
    integer(c_int) :: status

    if (present(keywords)) call keywords()
    status = TYPED(describe_target)(mold, like)
    call acquire_like(self, status, like, .false., stream, pool, memory, name, scope, at, stat, errmsg)
  end subroutine

  !> `describe`, with the lower bounds.
  integer(c_int) function TYPED(describe_target)(p, state) result(status)
    ELEMENT, pointer, intent(in) :: p(..)
    type(array_state), intent(inout) :: state
    integer :: axis

    if (.not. associated(p)) then
      status = refuse('the pointer is not associated')
      return
    end if
    status = describe(p, state)
    do axis = 1, rank(p)
      state%lower(axis) = lbound(p, axis, c_int64_t)
    end do
    if (status == 0 .and. state%element /= c_sizeof(ZERO)) status = refuse_components()
  end function
