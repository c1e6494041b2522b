// Includes the one header that HEADER names, and uses what reaches furthest from it: a pool, scratch memory for a
// strided copy, and checked mode.
#include HEADER
#include <cstdlib>
#include <vector>

int main() try {
  const hipbuf::stream s;
  std::vector<int> rows{1, 2, 3, 4, 5, 6};
  std::vector<int> columns(6);
#ifdef WITH_BUFFERS
  hipbuf::device_buffer<int> owner(6, s);
#else
  std::vector<int> memory(6);
  hipbuf::pinned_region owner(memory);
#endif
  owner.copy_from(hipbuf::view(rows, {6}, {-1}, 5), s);
  owner.copy_to(columns, s);
  const bool observed = hipbuf::detail::active_observer() != nullptr;
  return columns == std::vector{6, 5, 4, 3, 2, 1} && observed == (std::getenv("HIPBUF_CHECK") != nullptr) ? 0 : 1;
} catch (const std::exception&) {
  return 2;
}
