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

/// A floating-point number for elements that would drop its fraction.
template <class Value, class To>
concept fraction_for = std::is_integral_v<value_for<To>> && (std::is_arithmetic_v<Value> || wrapped_number<Value>) &&
                       std::is_floating_point_v<decltype(+std::declval<const Value&>())>;

/// An integer of another type than the integer elements that it is to fill.
template <class Value, class To>
concept number_for = std::is_integral_v<value_for<To>> && !std::is_same_v<value_for<To>, bool> &&
                     !std::is_same_v<Value, value_for<To>> && std::is_convertible_v<const Value&, value_for<To>> &&
                     (integer<Value> || wrapped_number<Value>) && !fraction_for<Value, To>;

/// The number as an element, if it fits. Two patterns of bits count as fitting: all bits set, and an unsigned number
/// as wide as the element, such as 0xDEADBEEF for an int.
template <class Element, class Value>
Element checked_element(const Value& number, const char* name, call_site where) {
  using limits = std::numeric_limits<Element>;
  const auto value = +number;
  using given = std::remove_const_t<decltype(value)>;
  using declared = std::conditional_t<std::is_class_v<Value>, given, Value>;
  const auto element = static_cast<Element>(value);
  const bool fits = (static_cast<given>(element) == value && is_negative(element) == is_negative(value)) ||
                    value == static_cast<given>(-1) ||
                    (std::is_unsigned_v<declared> && sizeof(declared) == sizeof(Element)) ||
                    (std::is_same_v<Element, char> && static_cast<given>(static_cast<unsigned char>(value)) == value);
  if (!fits) {
    fail<bounds_error>(where, "%s with %.20Lg, which does not fit in %s %zu-bit elements", name,
                       static_cast<long double>(value), limits::is_signed ? "signed" : "unsigned", 8 * sizeof(Element));
  }
  return element;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
