! The procedures of hipbuf_pointers.F90 for one type of pointer.

  subroutine TYPED(allocate)(p, shape, stream, lower, pool, memory, name, at, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: p(..)
    type(*), intent(in) :: shape(..)
    type(*), intent(in), optional :: lower(..)
    type(hipbuf_stream), intent(in), optional :: stream
    type(hipbuf_pool), intent(in), optional :: pool
    integer, intent(in), optional :: memory
    character(*), intent(in), optional :: name, at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: made
    integer(c_int) :: status

    status = acquire(made, c_sizeof(ZERO), rank(p), shape, stream, lower, pool, memory, name, at)
    if (status == 0) status = TYPED(hipbuf_f_point)(made, p)
    call report(status, stat, errmsg)
  end subroutine

  subroutine TYPED(free)(p, at, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: p(..)
    character(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_state) :: held
    integer(c_int) :: status

    if (associated(p)) then
      status = describe(p, held)
    else
      status = refuse('the pointer is not associated')
    end if
    if (status == 0 .and. present(at)) call set_place(at)
    if (status == 0) status = hipbuf_f_free_target(held)
    if (status == 0) status = TYPED(hipbuf_f_point)(p=p)
    call report(status, stat, errmsg)
  end subroutine
