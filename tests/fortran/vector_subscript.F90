! With a macro, each of these calls must not compile.
subroutine vector_subscript(d, a, batch)
  use hipbuf
  implicit none
  type(hipbuf_array) :: d
  real, target :: a(4)
  type(hipbuf_copy_batch) :: batch

#if defined(COPY_TO)
  call d%copy_to(a([2, 1]))
#elif defined(TRANSFER)
  call hipbuf_transfer(d, a([2, 1]))
#elif defined(BATCH)
  call batch%add(d, a([2, 1]))
#endif
end subroutine
