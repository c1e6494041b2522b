// With no GPU in sight there are no devices, what is empty works, and the first real use says what is missing.
#include <hipbuf/buffer.hpp>
#include <hipbuf/pinned_region.hpp>
#include <string_view>
#include <vector>

#include "expect.hpp"

namespace {

bool says_no_gpu(void (*use)()) {
  try {
    use();
  } catch (const hipbuf::hip_error& e) {
    std::puts(e.what());
    return std::string_view(e.what()).find("no GPU is available") != std::string_view::npos;
  }
  return false;
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): one that escapes fails the test
  expect(hipbuf::device::count() == 0);
  expect(hipbuf::to_device(std::vector<int>()).to_host().empty());
  expect(hipbuf::event().is_done());

  expect(says_no_gpu([] { (void)hipbuf::device(0); }));
  expect(says_no_gpu([] { (void)hipbuf::device::for_rank(0); }));
  expect(says_no_gpu([] { (void)hipbuf::device::for_local_rank(); }));
  expect(says_no_gpu([] { const hipbuf::stream s; }));
  expect(says_no_gpu([] { const hipbuf::device_buffer<int> b(1); }));
  expect(says_no_gpu([] { const hipbuf::pinned_buffer<int> b(1); }));
  expect(says_no_gpu([] { const hipbuf::managed_buffer<int> b(1); }));
  expect(says_no_gpu([] {
    int memory[4] = {};
    const hipbuf::pinned_region region(memory);
  }));

  hipbuf::shutdown();
  expect(hipbuf::device::count() == 0);
}
