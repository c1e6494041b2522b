// Turns an argument of launch into the value that the kernel's parameter takes, and the access that it stands for.
#pragma once

#include <hipbuf/detail/base/sizes.hpp>
#include <hipbuf/detail/memory/api.hpp>
#include <limits>
#include <type_traits>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// The span or view of an operand as a kernel gets it. An owner of host memory has pinned that, so kernels reach it.
template <operand X>
auto kernel_view_of(X& x) {
  const auto memory = view_of(x);
  if constexpr (owner<X> && is_span<view_type_of<X>>) {
    return device_span<typename view_type_of<X>::element_type>(from_parts{}, memory.data(), memory.size(),
                                                               tag_of(memory));
  } else {
    return memory;
  }
}

template <class X>
using kernel_view_type_of = decltype(kernel_view_of(std::declval<std::remove_reference_t<X>&>()));

/// What `concurrent` gives.
template <class V>
struct concurrent_use {
  V memory;
};

template <class X>
inline constexpr bool is_concurrent_use = false;
template <class V>
inline constexpr bool is_concurrent_use<concurrent_use<V>> = true;

/// The access of a kernel that is given a span or view, which must outlive it.
template <class V>
access access_of(const V& v, bool writes) noexcept {
  return v.empty() ? access{} : access{section_of(v), writes};
}

/// The access of a kernel that is given a raw pointer.
inline access access_at(const volatile void* pointer, bool writes) noexcept {
  return {{.data = as_address(pointer), .item_bytes = 1, .typed_device = true}, writes, true};
}

template <class To, class From>
To checked_integer(From value, std::size_t position, call_site where) {
  const auto result = static_cast<To>(value);
  if (static_cast<From>(result) != value || is_negative(result) != is_negative(value)) {
    const bool negative = is_negative(value);
    const auto bits = static_cast<unsigned long long>(value);
    fail<bounds_error>(where, "argument %zu of the kernel is %s%llu, which does not fit in its %s %zu-bit parameter",
                       position, negative ? "-" : "", negative ? 0 - bits : bits,
                       std::numeric_limits<To>::is_signed ? "signed" : "unsigned", 8 * sizeof(To));
  }
  return result;
}

template <class Parameter, class Argument>
Parameter convert_argument(Argument&& argument, [[maybe_unused]] std::size_t position,
                           [[maybe_unused]] call_site where) {
  using given = std::remove_cvref_t<Argument>;
  if constexpr (operand<Argument> && (std::is_pointer_v<Parameter> || is_span<Parameter> || is_view<Parameter>)) {
    using memory = kernel_view_type_of<Argument>;
    static_assert(is_device_typed<memory>, "hipbuf: host memory cannot be a kernel's device argument; copy it over");
    static_assert(lasting<Argument>, "hipbuf: a temporary owner cannot be a kernel's argument");
    using passed = std::conditional_t<std::is_pointer_v<Parameter>, typename memory::element_type*, memory>;
    // A pointer to a base class would convert, and the kernel would step through the elements by the wrong size.
    using pointee = std::remove_cv_t<std::remove_pointer_t<Parameter>>;
    constexpr bool same_elements = !std::is_pointer_v<Parameter> || std::is_void_v<pointee> ||
                                   std::is_same_v<pointee, typename memory::value_type>;
    static_assert(same_elements && std::is_convertible_v<passed, Parameter>,
                  "hipbuf: a kernel's argument differs from its parameter in element type, rank or constness");
    if constexpr (std::is_pointer_v<Parameter>) {
      return kernel_view_of(argument).data();
    } else if constexpr (requires { Parameter(kernel_view_of(argument), where); } && is_view<Parameter>) {
      return Parameter(kernel_view_of(argument), where);  // which checks the stride of its fastest axis
    } else {
      return kernel_view_of(argument);
    }
  } else if constexpr (integer<Parameter> && std::is_integral_v<Parameter> && integer<given>) {
    return checked_integer<Parameter>(+argument, position, where);
  } else if constexpr (std::is_floating_point_v<Parameter> && std::is_arithmetic_v<given>) {
    return static_cast<Parameter>(argument);
  } else {
    static_assert(!std::is_integral_v<Parameter> || !(std::is_floating_point_v<given> || std::is_pointer_v<given>),
                  "hipbuf: a floating-point value or a pointer cannot be a kernel's integer argument");
    static_assert(std::is_convertible_v<Argument, Parameter>,
                  "hipbuf: a kernel's argument does not convert to its parameter");
    return std::forward<Argument>(argument);
  }
}

/// Lives until the launch is queued.
template <class Parameter>
struct kernel_argument {
  static_assert(std::is_trivially_copy_constructible_v<Parameter> && !std::is_reference_v<Parameter>,
                "hipbuf: a kernel's parameters must be trivially copyable; take a device_span where you pass an owner");

  template <class V>
  kernel_argument(const concurrent_use<V>& argument, std::size_t position, call_site where)
      : kernel_argument(argument.memory, position, where) {
    use.concurrent = true;
  }

  template <class Argument>
    requires(!is_concurrent_use<std::remove_cvref_t<Argument>>)
  kernel_argument(Argument&& argument, std::size_t position, call_site where)
      : value(convert_argument<Parameter>(std::forward<Argument>(argument), position, where)) {
    if constexpr (is_device_typed<Parameter>) {
      use = access_of(value, !std::is_const_v<typename Parameter::element_type>);
    } else if constexpr (std::is_pointer_v<Parameter> && !std::is_function_v<std::remove_pointer_t<Parameter>>) {
      constexpr bool writes = !std::is_const_v<std::remove_pointer_t<Parameter>>;
      // NOLINTBEGIN(bugprone-use-after-move): converting memory to a pointer moves nothing
      if constexpr (!operand<Argument>) {
        use = access_at(value, writes);
      } else if constexpr (is_view<std::remove_cvref_t<Argument>>) {
        use = access_of(argument, writes);
      } else if (const auto memory = view_of(argument); !memory.empty()) {
        const section all = section_of(memory);
        use = {{all.data, magnitude(all.end() - all.begin()), 0, nullptr, nullptr, all.tag, true}, writes};
      }
      // NOLINTEND(bugprone-use-after-move)
    }
  }
  kernel_argument(const kernel_argument&) = delete;  // `use` points into `value`
  kernel_argument& operator=(const kernel_argument&) = delete;
  ~kernel_argument() = default;

  void track_embedded([[maybe_unused]] const stream_info& s, [[maybe_unused]] call_site where) {
    constexpr bool compound = std::is_class_v<Parameter> || std::is_union_v<Parameter>;
    if constexpr (compound && !is_device_typed<Parameter> && sizeof(Parameter) >= sizeof(void*)) {
      track_embedded_memory(__builtin_addressof(value), sizeof value, s, work_kind::kernel, where);
    }
  }

  Parameter value;
  access use;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
