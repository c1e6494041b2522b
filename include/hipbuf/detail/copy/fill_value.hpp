// Checks that a number fits the integer elements that it is to fill.
#pragma once

#include <hipbuf/detail/view/operand.hpp>
#include <limits>
#include <type_traits>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

template <class To>
using value_for = typename view_type_of<To>::value_type;

/// An object that stands for one number, as std::integral_constant and std::atomic do.
template <class Value>
concept wrapped_number =
    std::is_class_v<Value> && requires(const Value& v) { requires std::is_arithmetic_v<decltype(+v)>; };

/// A number of another type than the integer elements that it is to fill.
template <class Value, class To>
concept number_for = std::is_integral_v<value_for<To>> && !std::is_same_v<value_for<To>, bool> &&
                     !std::is_same_v<Value, value_for<To>> && std::is_convertible_v<const Value&, value_for<To>> &&
                     (std::is_floating_point_v<Value> || integer<Value> || wrapped_number<Value>);

/// The number as an element, if it fits. Two patterns of bits count as fitting: all bits set, and an unsigned number
/// as wide as the element, such as 0xDEADBEEF for an int.
template <class Element, class Value>
Element checked_element(const Value& number, const char* name, call_site where) {
  using limits = std::numeric_limits<Element>;
  const auto value = +number;
  using given = std::remove_const_t<decltype(value)>;
  using declared = std::conditional_t<std::is_class_v<Value>, given, Value>;
  bool fits = false;
  if constexpr (std::is_floating_point_v<given>) {
    // NOLINTNEXTLINE(bugprone-integer-division)
    constexpr given above = 2 * static_cast<given>(limits::max() / 2 + 1);  // a power of two, so it is exact
    fits = value < above && value - static_cast<given>(limits::min()) > -1;
  } else {
    const auto element = static_cast<Element>(value);
    fits = (static_cast<given>(element) == value && is_negative(element) == is_negative(value)) ||
           value == static_cast<given>(-1) || (std::is_unsigned_v<declared> && sizeof(declared) == sizeof(Element)) ||
           (std::is_same_v<Element, char> && static_cast<given>(static_cast<unsigned char>(value)) == value);
  }
  if (!fits) {
    fail<bounds_error>(where, "%s with %.20Lg, which does not fit in %s %zu-bit elements", name,
                       static_cast<long double>(value), limits::is_signed ? "signed" : "unsigned", 8 * sizeof(Element));
  }
  return static_cast<Element>(value);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
