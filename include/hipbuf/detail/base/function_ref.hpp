// A callable parameter for functions that are compiled once.
#pragma once

#include <hipbuf/detail/base/release.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

template <class Signature>
class function_ref;

/// Refers to a lambda that outlives it, as C++26's does.
template <class Result, class... Parameters>
class function_ref<Result(Parameters...)> {
 public:
  template <class Function>
  function_ref(const Function& function) noexcept
      : function_(&function), call_([](const void* f, Parameters... arguments) -> Result {
          return (*static_cast<const Function*>(f))(arguments...);
        }) {}

  Result operator()(Parameters... arguments) const { return call_(function_, arguments...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Parameters...);
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
