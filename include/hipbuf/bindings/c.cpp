// The source of hipbuf::c. It is one file to the compiler, which then reads the library once.
#include "c/copies.inc"
#include "c/devices.inc"
#include "c/memory.inc"
#include "c/programs.inc"
#include "c/status.inc"
#include "c/streams.inc"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {

bool exists(std::uint64_t id) noexcept {
  return streams::has(id) || events::has(id) || pools::has(id) || buffers::has(id) || batches::has(id) ||
         programs::has(id) || kernels::has(id);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
