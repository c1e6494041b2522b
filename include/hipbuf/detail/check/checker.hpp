#pragma once

#include <hipbuf/detail/allocate.hpp>

namespace hipbuf::detail {

inline observer* start_checker(call_site /*where*/) { return watcher(); }

}  // namespace hipbuf::detail
