// Keeps code that a file does not use from costing it compile time.
#pragma once

#include <hipbuf/detail/base/release.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// `template <class = on_use>` makes a template of a class or function that has only one form. A compiler instantiates
/// all the containers and algorithms that an inline function calls, used or not, but for a template it waits for a use.
/// cmake/compiled.cpp instantiates such functions for hipbuf::compiled.
struct on_use;

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
