// What is known of a kernel: its parameters, where its code is, and what it uses of a device.
#pragma once

#include <cstring>
#include <hipbuf/detail/base/config.hpp>
#include <hipbuf/detail/rtc/signature.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

/// The types of a kernel's parameters.
using signature = std::vector<type>;

template <class Function>
struct declared_signature {
  static_assert(sizeof(Function*) == 0, "hipbuf: a kernel's type is a function type such as void(float*, int)");
};

template <class... Parameters>
struct declared_signature<void(Parameters...)> {
  static signature get() { return {type_of<Parameters>::get()...}; }
};

template <class... Parameters>
struct declared_signature<void(Parameters...) noexcept> : declared_signature<void(Parameters...)> {};

inline bool operator==(const type& a, const type& b) noexcept { return std::memcmp(&a, &b, sizeof a) == 0; }

class unit;

struct kernel_place {
  std::shared_ptr<unit> code;
  std::size_t index = 0;
};

/// A kernel on one device.
struct loaded_kernel {
  hipFunction_t native = nullptr;
  std::optional<signature> parameters;  ///< Unknown for a prebuilt kernel whose type was not given.
  std::size_t max_threads = 0;
  std::size_t static_shared_bytes = 0;
  std::size_t registers = 0;
  std::size_t local_bytes = 0;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
