#include <hipbuf/interop/profiler.hpp>

#include "support/testing.hpp"

namespace profiler_test {

#ifdef __HIP_PLATFORM_NVIDIA__
// NVTX keeps no state of its own, so the test attaches itself as the profiler.
std::vector<std::string> heard;

int hear_push(const char* name) {
  heard.push_back(std::string("push ") + name);
  return 0;
}

int hear_pop() {
  heard.emplace_back("pop");
  return 0;
}

void hear_mark(const char* name) { heard.push_back(std::string("mark ") + name); }

int attach(NvtxGetExportTableFunc_t export_table) {
  const auto* const callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size) == 0) return 0;
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(hear_push);
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(hear_pop);
  *table[NVTX_CBID_CORE_MarkA] = reinterpret_cast<NvtxFunctionPointer>(hear_mark);
  return 1;
}

TEST_CASE("a profiler hears ranges nest, and end with their scope however it ends") {
  const testing::scoped_variable no_other_tool("NVTX_INJECTION64_PATH", nullptr);
  InitializeInjectionNvtx2_fnptr = attach;  // NVTX calls it on first use
  const auto failing_step = [] {
    const hipbuf::profiler_range outer("outer");
    const hipbuf::profiler_range inner("inner %s");
    hipbuf::profiler_mark("here");
    throw std::runtime_error("the step failed");
  };
  CHECK_THROWS_AS(failing_step(), std::runtime_error);
  CHECK(heard == std::vector<std::string>{"push outer", "push inner %s", "mark here", "pop", "pop"});
}
#else
int depth() {
  const int level = roctxRangePushA("probe");
  roctxRangePop();
  return level;
}

TEST_CASE("ranges nest, and end with their scope however it ends") {
  const int before = depth();
  const auto failing_step = [&] {
    const hipbuf::profiler_range outer("outer");
    const hipbuf::profiler_range inner("inner %s");
    hipbuf::profiler_mark("mark");
    CHECK(depth() == before + 2);
    throw std::runtime_error("the step failed");
  };
  CHECK_THROWS_AS(failing_step(), std::runtime_error);
  CHECK(depth() == before);
}
#endif

}  // namespace profiler_test
