// Calls a virtual function in a way that is quick to compile.
#pragma once

#include <hipbuf/detail/base/release.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// `object.Member(arguments...)`. Shown a direct call, g++ optimises every override that the file has, with all that
/// those call, on the chance of inlining one. Code that every file has saves 8 to 16% of a header-only compile by this.
template <auto Member, class Object, class... Arguments>
decltype(auto) dispatch(Object& object, Arguments&&... arguments) {
  return (object.*Member)(static_cast<Arguments&&>(arguments)...);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
