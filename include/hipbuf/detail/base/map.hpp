// std::map, in a form that ROCm 5's compiler takes.
#pragma once

#include <hipbuf/detail/base/release.hpp>
#include <map>
#include <type_traits>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// With libstdc++ 12, clang 15 may crash if a node of the map is the first to ask whether its pair can be assigned.
template <class Key, class Value>
using map = std::enable_if_t<!std::is_copy_assignable_v<std::pair<const Key, Value>> &&
                                 !std::is_move_assignable_v<std::pair<const Key, Value>>,
                             std::map<Key, Value>>;

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
