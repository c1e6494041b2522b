// What every owner of contiguous memory has: the members of a span, and the members that move data.
#pragma once

#include <hipbuf/detail/copy/reader.hpp>
#include <hipbuf/stream_ref.hpp>
#include <utility>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Owns the allocation that its span is tagged with. A const owner has const elements, and a temporary one gives no
/// span or view, which would dangle.
template <class T, class Space>
class owner_base {
  static_assert(std::is_trivially_copyable_v<T>, "hipbuf: elements must be trivially copyable");
  static_assert(!std::is_const_v<T>, "hipbuf: an owner's elements cannot be const; make the owner const");

 protected:
  /// @cond
  template <class U>
  using span_type = typename Space::template span<U>;
  /// @endcond

 public:
  using value_type = T;  ///< The type of the elements.

  /// Leaves `other` empty. Its spans and views stay valid.
  owner_base(owner_base&& other) noexcept
      : span_(std::exchange(other.span_, {})),
        capacity_(std::exchange(other.capacity_, 0)),
        device_(other.device_),
        keeps_capacity_(std::exchange(other.keeps_capacity_, false)) {}
  /// Frees this owner's memory, and leaves `other` empty.
  owner_base& operator=(owner_base&& other) noexcept {
    take_over(other, {});
    return *this;
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return span_.size(); }
  /// The number of bytes.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return span_.size_bytes(); }
  /// Whether there are no elements.
  [[nodiscard]] bool empty() const noexcept { return span_.empty(); }
  /// The address of the first element, or null if it holds no memory.
  [[nodiscard]] T* data() noexcept { return span_.data(); }
  [[nodiscard]] const T* data() const noexcept { return span_.data(); }  ///< @overload

  /// The device that it was made on. For an empty owner that was given none, it is the current one.
  [[nodiscard]] hipbuf::device device(call_site where = call_site::here()) const {
    return {from_parts{}, device_ < 0 ? current_device(where) : device_};
  }

  /// Frees the memory, and leaves the owner empty.
  void reset(call_site where = call_site::here()) noexcept {
    capacity_ = 0;
    keeps_capacity_ = false;
    replace({}, where);
  }

  /// All the elements.
  [[nodiscard]] span_type<T> span() & noexcept { return span_; }
  [[nodiscard]] span_type<const T> span() const& noexcept { return span_; }  ///< @overload
  operator span_type<T>() & noexcept { return span_; }                       ///< The same as `span()`.
  operator span_type<const T>() const& noexcept { return span_; }            ///< The same as `span()`.

  /// As on a span.
  /// @throws bounds_error as a span does, and so do the members below.
  [[nodiscard]] auto subspan(count offset, count n) & { return span().subspan(offset, n); }
  [[nodiscard]] auto subspan(count offset, count n) const& { return span().subspan(offset, n); }  ///< @overload
  [[nodiscard]] auto subspan(count offset) & { return span().subspan(offset); }                   ///< @overload
  [[nodiscard]] auto subspan(count offset) const& { return span().subspan(offset); }              ///< @overload
  [[nodiscard]] auto first(count n) & { return span().first(n); }                                 ///< As on a span.
  [[nodiscard]] auto first(count n) const& { return span().first(n); }                            ///< @overload
  [[nodiscard]] auto last(count n) & { return span().last(n); }                                   ///< As on a span.
  [[nodiscard]] auto last(count n) const& { return span().last(n); }                              ///< @overload
  [[nodiscard]] auto as_bytes() & { return span().as_bytes(); }                                   ///< As on a span.
  [[nodiscard]] auto as_bytes() const& { return span().as_bytes(); }                              ///< @overload

  /// As on a span.
  template <class U>
  [[nodiscard]] auto as(call_site where = call_site::here()) & {
    return span().template as<U>(where);
  }
  /// @overload
  template <class U>
  [[nodiscard]] auto as(call_site where = call_site::here()) const& {
    return span().template as<U>(where);
  }

  /// As on a span.
  template <integer... I>
  [[nodiscard]] auto view(count n, I... rest) & {
    return span().view(n, rest...);
  }
  /// @overload
  template <integer... I>
  [[nodiscard]] auto view(count n, I... rest) const& {
    return span().view(n, rest...);
  }
  /// @overload
  template <integer... I>
  [[nodiscard]] auto view(order layout, count n, I... rest) & {
    return span().view(layout, n, rest...);
  }
  /// @overload
  template <integer... I>
  [[nodiscard]] auto view(order layout, count n, I... rest) const& {
    return span().view(layout, n, rest...);
  }
  /// @overload
  [[nodiscard]] auto view(call_site where = call_site::here()) & { return span().view(where); }
  /// @overload
  [[nodiscard]] auto view(call_site where = call_site::here()) const& { return span().view(where); }
  /// @overload
  template <size_t Rank>
  [[nodiscard]] auto view(const count (&extents)[Rank], const signed_count (&strides)[Rank], count origin = 0) & {
    return span().view(extents, strides, origin);
  }
  /// @overload
  template <size_t Rank>
  [[nodiscard]] auto view(const count (&extents)[Rank], const signed_count (&strides)[Rank], count origin = 0) const& {
    return span().view(extents, strides, origin);
  }

  /// @cond
  void span() const&& = delete;                    // a view of a temporary owner would dangle
  operator span_type<T>() && = delete;             // a view of a temporary owner would dangle
  operator span_type<const T>() const&& = delete;  // a view of a temporary owner would dangle
  template <class... A>
  void subspan(A&&...) const&& = delete;  // a view of a temporary owner would dangle
  template <class... A>
  void first(A&&...) const&& = delete;  // a view of a temporary owner would dangle
  template <class... A>
  void last(A&&...) const&& = delete;  // a view of a temporary owner would dangle
  template <class... A>
  void view(A&&...) const&& = delete;  // a view of a temporary owner would dangle
  template <class U>
  void as(call_site = call_site::here()) const&& = delete;  // a view of a temporary owner would dangle
  void as_bytes() const&& = delete;                         // a view of a temporary owner would dangle
  template <size_t Rank>
  void view(const count (&)[Rank], const signed_count (&)[Rank], count = 0) const&& = delete;

  friend span_type<T> contents_of(owner_base& o) noexcept { return o.span_; }
  friend span_type<const T> contents_of(const owner_base& o) noexcept { return o.span_; }
  /// @endcond

  /// `copy(source, *this)`, which says what it throws.
  template <operand From>
  void copy_from(From&& source, call_site where = call_site::here()) {
    transfer(source, span_, {"copy", nullptr, true, where});
  }
  /// `copy(source, *this, s)`.
  template <operand From>
  void copy_from(From&& source, const stream_ref& s, call_site where = call_site::here()) {
    transfer(source, span_, {"copy", &info_of(s), true, where});
  }
  /// `copy(*this, destination)`.
  template <operand To>
  void copy_to(To&& destination, call_site where = call_site::here()) const {
    transfer(span_, std::forward<To>(destination), {"copy", nullptr, true, where});
  }
  /// `copy(*this, destination, s)`.
  template <operand To>
  void copy_to(To&& destination, const stream_ref& s, call_site where = call_site::here()) const {
    transfer(span_, std::forward<To>(destination), {"copy", &info_of(s), true, where});
  }

  /// The elements in a new vector, ordered as `copy` with no stream is.
  [[nodiscard]] std::vector<T> to_host(call_site where = call_site::here()) const { return span_.to_host(where); }
  /// The elements in a new vector, copied on `s`.
  [[nodiscard]] std::vector<T> to_host(const stream_ref& s, call_site where = call_site::here()) const {
    return span_.to_host(s, where);
  }
  /// The value of element `i`, by one copy and one wait.
  /// @throws bounds_error if there is none, and what `copy` throws.
  [[nodiscard]] T element(count i) const { return span_.element(i); }
  /// The same, copied on `s`.
  [[nodiscard]] T element(count i, const stream_ref& s) const { return span_.element(i, s); }

  /// Declares that `s` gets work on this memory that the library does not see, such as a launch with a raw pointer.
  /// That work then comes after a stream-ordered allocation, and is waited for as the library's own is.
  /// @throws usage_error if `s` is empty or, for a buffer that was made on a stream, being captured.
  void used_on(const stream_ref& s, call_site where = call_site::here()) const {
    require_open(info_of(s), where);
    if (capacity_ != 0 || !empty()) declare_user(section_of(span_), info_of(s), where);
  }

 protected:
  /// @cond
  owner_base() noexcept = default;
  ~owner_base() {
    if (allocation* const held = record()) free_allocation(*held);
  }

  [[nodiscard]] allocation* record() const noexcept { return tag_of(span_).record; }

  void hold(const placement& memory, std::size_t n) noexcept {
    span_ = {from_parts{},
             reinterpret_cast<T*>(memory.data),
             n,
             {memory.record, memory.record->generation.load(std::memory_order_relaxed), tag_marker}};
  }

  void take_over(owner_base& other, call_site where) noexcept {
    capacity_ = std::exchange(other.capacity_, 0);
    keeps_capacity_ = std::exchange(other.keeps_capacity_, false);
    device_ = other.device_;
    replace(std::exchange(other.span_, {}), where);
  }

  void replace(const span_type<T>& other, call_site where) noexcept {
    if (allocation* const held = tag_of(std::exchange(span_, other)).record) free_allocation(*held, where);
  }

  span_type<T> span_;
  std::size_t capacity_ = 0;
  int device_ = -1;
  bool keeps_capacity_ = false;  ///< The capacity was asked for, so `resize` stays within it.
  /// @endcond
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
