// Makes each of several mistakes three times under HIPBUF_CHECK=warn, and fails unless each is reported once.
#include <cstdio>
#include <hipbuf/hipbuf.hpp>
#include <string>
#include <vector>

__global__ void poke(int* address) { *address = 1; }

namespace {

std::vector<std::string> reports;

bool is_reported(const char* text, std::size_t times) {
  std::size_t found = 0;
  for (const std::string& report : reports) found += report.find(text) != std::string::npos ? 1U : 0U;
  if (found != times) std::printf("\"%s\" was reported %zu times, not %zu\n", text, found, times);
  return found == times;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the test, as it should
int main() {
  const hipbuf::error_handler printing =
      hipbuf::set_error_handler([](const hipbuf::error& e) { reports.emplace_back(e.what()); });
  bool carried_on = true;
  for (std::size_t n = 10; n < 13; ++n) {
    const hipbuf::stream a({.non_blocking = true}), b({.non_blocking = true}), c({.non_blocking = true});
    hipbuf::device_buffer<int> field(n), fresh(n);
    hipbuf::fill_async(field, 1, a);
    hipbuf::check(hipStreamSynchronize(a.native()));
    hipbuf::fill_async(field, 2, b);
    hipbuf::check(hipStreamSynchronize(b.native()));
    hipbuf::fill_async(field, 3, c);
    carried_on = carried_on && field.to_host() == std::vector(n, 3);
    hipbuf::copy(fresh, field);
    hipbuf::check(hipMemsetAsync(fresh.data() + n, 0, 8, a.native()));
    hipbuf::launch(poke, {1, 1}, a, fresh.data());
  }
  hipbuf::set_error_handler(printing);
  (void)new hipbuf::device_buffer<int>(
      1);  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): printed, with the status left at 0
  const bool right = is_reported("race on", 2) && is_reported("unwritten", 1) && is_reported("overrun", 1);
  return right && carried_on && reports.size() == 4 ? 0 : 1;
}
