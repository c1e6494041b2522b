// Helpers for the tests that only the simulator runs.
#pragma once

#include "devices.hpp"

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

}  // namespace testing
