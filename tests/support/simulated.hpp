// Helpers for the tests that only the simulator runs.
#pragma once

#include "testing.hpp"

namespace testing {

/// The number of HIP calls that `action` makes: all, or those of one function.
template <class Action>
std::size_t calls_in(Action action, std::string_view name = {}) {
  const auto count = [&] { return name.empty() ? hipbuf::sim::calls() : hipbuf::sim::calls(name); };
  const std::size_t before = count();
  action();
  return count() - before;
}

/// What exists once the library has dropped its caches.
inline hipbuf::sim::resources live_without_caches() {
  hipbuf::shutdown();
  return hipbuf::sim::live();
}

/// The device that the runtime says an address is on.
inline int device_at(const void* address) {
  hipPointerAttribute_t attributes{};
  hipbuf::check(hipPointerGetAttributes(&attributes, address));
  return attributes.device;
}

}  // namespace testing
