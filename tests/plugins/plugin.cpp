// Starts a pool, worker threads and a helper stream, none of which the host has code for.
#include <hipbuf/hipbuf.hpp>
#include <vector>

extern "C" int plugin_work() {
  const hipbuf::stream s;
  hipbuf::device_buffer<int> pooled(100, s);
  hipbuf::fill(pooled, 7, s);
  const auto staged = hipbuf::to_device(std::vector<char>(std::size_t{1} << 20U));
  hipbuf::check_guards();
  return pooled.to_host()[99];
}

/// Leaves a pool's share, and a callback that has yet to run, with a stream of the host's.
extern "C" void plugin_use(const hipbuf::stream_ref& s, bool& called) {
  s.enqueue([&called, owned = hipbuf::device_buffer<int>(100, s)] { called = true; });
}

extern "C" void plugin_leak() {
  (void)new hipbuf::device_buffer<int>(1);  // NOLINT(bugprone-unused-raii): checked mode is to report it
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
