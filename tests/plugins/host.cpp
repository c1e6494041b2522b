// Usage: host PLUGIN shared|own|leak
#include <dlfcn.h>

#include <cstdio>
#include <hipbuf/buffer.hpp>
#include <hipbuf/check.hpp>
#include <string_view>
#include <vector>

#include "process/expect.hpp"

namespace {

/// Loads the plug-in, calls one of its functions, and unloads it.
template <class Function, class Use>
void with_plugin(const char* path, const char* name, Use use) {
  void* const plugin = dlopen(path, RTLD_NOW);
  expect(plugin != nullptr);
  use(reinterpret_cast<Function*>(dlsym(plugin, name)));
  // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): expect has ended the program if it is null
  expect(dlclose(plugin) == 0);
}

struct last_global {
  ~last_global() { (void)std::fputs("the host has ended\n", stderr); }
} const last;

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): one that escapes fails the test
  expect(argc == 3);
  const char* const path = argv[1];
  const std::string_view way = argv[2];
  if (way == "leak") {
    with_plugin<void()>(path, "plugin_leak", [](auto leak) { leak(); });
    return 0;
  }

  for (int round = 0; round < 3; ++round) {
    with_plugin<int()>(path, "plugin_work", [](auto work) { expect(work() == 7); });
    expect(hipbuf::to_device(std::vector{round}).to_host()[0] == round);
  }
  const bool stays = way == "shared" || hipbuf::checked();
  expect((dlopen(path, RTLD_NOW | RTLD_NOLOAD) != nullptr) == stays);

  // A plug-in with a state of its own has a simulator of its own too, which does not know the host's streams.
  if (way == "shared" || hipbuf::platform() != "simulator") {
    bool called = false;
    {
      const hipbuf::stream s;
      with_plugin<void(const hipbuf::stream_ref&, bool&)>(path, "plugin_use", [&](auto use) { use(s, called); });
    }
    expect(called);
  }
  hipbuf::shutdown();
}
