// A simulated device that is nearly full.
#pragma once

#include <hipbuf/hipbuf.hpp>

namespace testing {

/// Leaves device 0 that much free memory for a scope.
class free_memory {
 public:
  explicit free_memory(std::size_t bytes) {
    hipbuf::shutdown();
    hipbuf::sim::set_memory(0, before_ - hipbuf::device{0}.memory().free + bytes);
  }
  free_memory(const free_memory&) = delete;
  free_memory& operator=(const free_memory&) = delete;
  ~free_memory() { hipbuf::sim::set_memory(0, before_); }

 private:
  std::size_t before_ = hipbuf::sim::memory(0);
};

}  // namespace testing
