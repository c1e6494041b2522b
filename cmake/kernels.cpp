// The library's own kernels, compiled once for hipbuf::kernels and hipbuf::compiled.
#undef HIPBUF_COMPILED

// An archive's globals come last, and the program's own may already fill and copy. NVIDIA's runtime does not know the
// kernels by then, so there those do without.
#ifndef __CUDACC__
#define HIPBUF_DETAIL_REGISTRATION __attribute__((init_priority(1000)))
#endif

#include <hipbuf/detail/batch/kernels.hpp>
#include <hipbuf/detail/copy/kernels.hpp>
#include <hipbuf/detail/mpi/sum_kernel.hpp>

// Nothing calls into this file, so the linker is told to look for this symbol. It is hidden, or a shared library
// that has it would satisfy the search in place of the archive.
extern "C" __attribute__((visibility("hidden"))) void hipbuf_kernels_anchor() {}
