! The generic names of hipbuf_pointers.F90 for one type of pointer.
  interface hipbuf_allocate
    module procedure TYPED(allocate)
  end interface
  interface hipbuf_free
    module procedure TYPED(free)
  end interface
