/// @file
/// A kernel's arguments, set one at a time.
#pragma once

#include <hipbuf/detail/rtc/arguments.hpp>
#include <hipbuf/view.hpp>
#include <memory>
#include <span>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Arguments that are set by index, in any order, and kept for any number of launches of any kernel. `launch` checks
/// them. The list holds a copy of each value, and of an owner only its span or view.
class argument_list {
 public:
  /// Sets the argument at `index`, from 0, to anything that `launch` takes.
  /// @throws bounds_error if the index is negative or 4096 or more.
  template <class Argument>
  argument_list& set(detail::count index, Argument&& value) {
    using kept = decltype(detail::rtc::keep(std::forward<Argument>(value)));
    auto value_copy = std::make_shared<const kept>(detail::rtc::keep(std::forward<Argument>(value)));
    const detail::rtc::argument described = detail::rtc::describe<Argument>(*value_copy);
    return put(index, described, std::move(value_copy));
  }

  /// Sets it to a copy of `size` bytes, which suit any parameter of that size but a span or view.
  /// @throws bounds_error also if `size` is not from 1 to 4096, and usage_error if `bytes` is null.
  argument_list& set_bytes(detail::count index, const void* bytes, detail::count size) {
    if (bytes == nullptr) detail::fail<usage_error>(index.where, "the bytes for index %zu are null", index.value);
    if (size == 0 || size > most) {
      detail::fail<bounds_error>(index.where, "an argument has 1 to %zu bytes, not %zu", most, size.value);
    }
    const auto* const first = static_cast<const std::byte*>(bytes);
    auto value_copy = std::make_shared<const std::vector<std::byte>>(first, first + size.value);
    detail::rtc::argument described;
    described.given.size = static_cast<unsigned>(size.value);
    described.bytes = value_copy->data();
    return put(index, described, std::move(value_copy));
  }

  /// One more than the highest index that is set.
  [[nodiscard]] std::size_t size() const noexcept { return arguments_.size(); }

  /// Unsets every argument.
  void clear() noexcept {
    arguments_.clear();
    values_.clear();
  }

  /// @cond
  friend std::span<const detail::rtc::argument> arguments_of(const argument_list& list) noexcept {
    return list.arguments_;
  }
  /// @endcond

 private:
  static constexpr std::size_t most = 4096;  // the bytes that all of a kernel's arguments may take

  argument_list& put(detail::count index, const detail::rtc::argument& described, std::shared_ptr<const void> value) {
    if (index >= most) {
      detail::fail<bounds_error>(index.where, "there is no index %zu: a kernel has at most %zu arguments", index.value,
                                 most);
    }
    if (index >= arguments_.size()) {
      values_.resize(index + 1);
      arguments_.resize(index + 1);
    }
    arguments_[index] = described;
    values_[index] = std::move(value);
    return *this;
  }

  std::vector<detail::rtc::argument> arguments_;
  std::vector<std::shared_ptr<const void>> values_;  // never changed in place, so copies of the list share them
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
