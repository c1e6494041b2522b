/// @file
/// Lending memory to code that knows nothing of streams, such as MPI.
#pragma once

#include <hipbuf/detail/copy/api.hpp>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Elements that the host, or a library that it calls, may use by their address for as long as this lives. Their memory
/// stays even if its owner goes. Checked mode reports the library's work on them meanwhile, unless both only read. It
/// is move-only.
template <class T>
class loan {
 public:
  /// Of no elements.
  loan() noexcept = default;
  /// @cond
  loan(detail::from_parts, T* data, std::size_t size, detail::handle held) noexcept
      : data_(data), size_(size), held_(std::move(held)) {}
  /// @endcond

  /// Leaves `other` empty.
  loan(loan&& other) noexcept { *this = std::move(other); }
  /// Ends this loan, and leaves `other` empty.
  loan& operator=(loan&& other) noexcept {
    data_ = std::exchange(other.data_, nullptr);
    size_ = std::exchange(other.size_, 0);
    held_ = std::exchange(other.held_, {});
    return *this;
  }
  ~loan() = default;

  /// The address of the first element, in whichever memory they are.
  [[nodiscard]] T* data() const noexcept { return data_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// The number of bytes in them.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size_ * sizeof(T); }
  /// Whether there are none.
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  /// Ends the loan.
  void reset() noexcept { *this = {}; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
  detail::handle held_;
};

/// Waits for the library's work on an owner or span, and for the ordinary streams of its device, and gives a loan of
/// its elements. One of const elements only reads.
/// @throws hazard_error if the span is stale, and what that work has left behind.
template <detail::operand Memory>
[[nodiscard]] auto lend(Memory&& memory, call_site where = call_site::here()) {
  using span = detail::view_type_of<Memory>;
  using element = typename span::element_type;
  static_assert(detail::is_span<span>, "hipbuf: lend takes contiguous memory: an owner, a span or a range");
  static_assert(detail::lasting<Memory>, "hipbuf: a temporary owner cannot be lent");
  const span elements = detail::view_of(memory);
  if (elements.empty()) return loan<element>();
  return loan<element>(detail::from_parts{}, elements.data(), elements.size(),
                       detail::lend_span(detail::section_of(elements), !std::is_const_v<element>, where));
}

}  // namespace hipbuf::inline HIPBUF_RELEASE
