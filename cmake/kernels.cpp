// The source of hipbuf::kernels. Any file that a device compiler sees brings the library's kernels with it.
#include <hipbuf/hipbuf.hpp>

// Nothing calls into this file, so the linker is told to look for this symbol. It is hidden, or a shared library
// that has it would satisfy the search in place of the archive.
extern "C" __attribute__((visibility("hidden"))) void hipbuf_kernels_anchor() {}
