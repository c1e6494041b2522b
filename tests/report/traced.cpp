// Allocates in a known pattern, for trace_test.py. It never asks for a report.
#include <cstdio>
#include <hipbuf/hipbuf.hpp>
#include <hipbuf/memory_report.hpp>
#include <string_view>

namespace {

using bytes = hipbuf::device_buffer<char>;

bytes oddly_named();

}  // namespace

int main(int argc, char** argv) try {  // NOLINT(bugprone-exception-escape): an exception fails the test
  const hipbuf::stream s;
  hipbuf::memory_pool pool({.limit = 1 << 16, .reserve = 1 << 16});
  const bytes pooled(1000, s, pool);
  (void)oddly_named();
  static const hipbuf::pinned_buffer<char> outlives_main(64);
  if (argc > 1 && argv[1] == std::string_view("wait")) {
    (void)std::puts("waiting");
    (void)std::fflush(stdout);
    (void)std::getchar();
  }
  if (argc > 1 && argv[1] == std::string_view("stack")) {
    hipbuf::memory_pool outer({.limit = 4096, .upstream = pool});
    (void)bytes(30, s, outer);
  }
  if (argc > 1 && argv[1] == std::string_view("fail")) (void)bytes(1 << 16, s, pool);
  if (argc > 1 && argv[1] == std::string_view("die")) {
    [&]() noexcept { (void)bytes(1 << 16, s, pool); }();  // NOLINT(bugprone-exception-escape): as if it were uncaught
  }
  return 0;
} catch (const hipbuf::error& e) {
  (void)std::puts(e.what());
  return 1;
}

namespace {

#line 7 "a \"b\" \\ %s\t é.cpp"
bytes oddly_named() { return bytes(500); }

}  // namespace
