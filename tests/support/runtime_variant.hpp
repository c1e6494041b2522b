// Has the simulator do what only some of AMD's releases or machines do.
#pragma once

#include <hip/hip_runtime_api.h>

#include <utility>

namespace testing {

using runtime_variant = hipbuf::sim::detail::variant;

inline runtime_variant exchange_variant(const runtime_variant& variant) {
  return std::exchange(hipbuf::sim::detail::session().m.tests.runtime, variant);
}

class scoped_variant {
 public:
  explicit scoped_variant(const runtime_variant& variant) : before_(exchange_variant(variant)) {}
  scoped_variant(const scoped_variant&) = delete;
  scoped_variant& operator=(const scoped_variant&) = delete;
  ~scoped_variant() { exchange_variant(before_); }

 private:
  runtime_variant before_;
};

}  // namespace testing
