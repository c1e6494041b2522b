// What concerns the handles of every type.
#include "objects.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {

bool exists(std::uint64_t id) noexcept {
  return streams::has(id) || events::has(id) || pools::has(id) || buffers::has(id) || batches::has(id) ||
         programs::has(id) || kernels::has(id) || timers::has(id) || graphs::has(id) || loans::has(id) ||
         plans::has(id);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
