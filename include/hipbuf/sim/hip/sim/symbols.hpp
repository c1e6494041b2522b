// Copies to and from `__device__` and `__constant__` variables, which here are ordinary globals.
#pragma once

#include <memory>
#include <type_traits>

#include "copies.hpp"

#define HIP_SYMBOL(variable) variable

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// What HIP's calls take for a variable: the variable itself, or its address as a pointer to void.
class symbol {
 public:
  template <class Variable>
    requires(!std::is_same_v<std::remove_cvref_t<Variable>, symbol>)
  symbol(Variable&& variable) noexcept {  // NOLINT(google-explicit-constructor, bugprone-forwarding-reference-overload)
    if constexpr (std::is_same_v<std::remove_cvref_t<Variable>, const void*>) {
      address_ = variable;
    } else if constexpr (std::is_lvalue_reference_v<Variable>) {
      address_ = const_cast<const std::remove_cvref_t<Variable>*>(std::addressof(variable));
      size_ = sizeof variable;
    }
  }

  /// Makes it memory of the current device, of which `bytes` from `offset` on are wanted. Of a bare address no more is
  /// known than that.
  allocation& on_device(session& s, std::size_t offset = 0, std::size_t bytes = 0) const {
    require(address_ != nullptr, hipErrorInvalidSymbol, "a symbol is the variable itself, not its address");
    auto a = find_allocation(s, address_);
    require(a == nullptr || (a->type == allocation::kind::symbol && a->begin == address_), hipErrorInvalidSymbol,
            "that is allocated memory, not a variable of the device");
    const std::size_t size = size_ != 0 ? size_ : std::max(a != nullptr ? a->size : 0, offset + bytes);
    require(size != 0, hipErrorInvalidSymbol, "the simulator needs the variable itself to know its size");
    require(offset <= size && bytes <= size - offset, hipErrorInvalidValue, "the copy runs past the end of the symbol");
    if (a == nullptr) a = s.m.allocations[number(address_)] = std::make_shared<allocation>();
    *a = {static_cast<char*>(const_cast<void*>(address_)), size, this_thread.device, allocation::kind::symbol};
    return *a;
  }

 private:
  const void* address_ = nullptr;
  std::size_t size_ = 0;
};

namespace hip {

inline hipError_t hipMemcpyToSymbol(symbol to, const void* from, std::size_t size, std::size_t offset = 0,
                                    hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return api(__func__, unsafe,
             [&](session& s) { copy_linear(s, to.on_device(s, offset, size).begin + offset, from, size, kind, {}); });
}

inline hipError_t hipMemcpyFromSymbol(void* to, symbol from, std::size_t size, std::size_t offset = 0,
                                      hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return api(__func__, unsafe,
             [&](session& s) { copy_linear(s, to, from.on_device(s, offset, size).begin + offset, size, kind, {}); });
}

inline hipError_t hipMemcpyToSymbolAsync(symbol to, const void* from, std::size_t size, std::size_t offset,
                                         hipMemcpyKind kind, hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) {
    copy_linear(s, to.on_device(s, offset, size).begin + offset, from, size, kind, {on, true});
  });
}

inline hipError_t hipMemcpyFromSymbolAsync(void* to, symbol from, std::size_t size, std::size_t offset,
                                           hipMemcpyKind kind, hipStream_t on = nullptr) {
  return api(__func__, plain, [&](session& s) {
    copy_linear(s, to, from.on_device(s, offset, size).begin + offset, size, kind, {on, true});
  });
}

inline hipError_t hipGetSymbolAddress(void** address, symbol variable) {
  return api(__func__, plain, [&](session& s) { out(address) = variable.on_device(s).begin; });
}

inline hipError_t hipGetSymbolSize(std::size_t* size, symbol variable) {
  return api(__func__, plain, [&](session& s) { out(size) = variable.on_device(s).size; });
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
