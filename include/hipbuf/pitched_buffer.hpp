/// @file
/// A two-dimensional device buffer whose rows are padded.
#pragma once

#include <hipbuf/buffer.hpp>
#include <hipbuf/detail/base/sizes.hpp>
#include <numeric>
#include <utility>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Owns `rows` by `columns` elements in device memory, with every row starting on a multiple of 256 bytes.
/// It is move-only. `copy`, `fill` and `launch` take it as its view, and never touch the padding.
template <class T>
class pitched_buffer {
 public:
  using value_type = T;  ///< The type of the elements.

  /// An empty buffer.
  pitched_buffer() noexcept = default;

  /// Elements with no set value. `place` is what device_buffer takes after its size: nothing, a device, a stream, or
  /// a stream and a pool. It throws what device_buffer throws.
  template <class... Place>
  pitched_buffer(detail::count rows, detail::count columns, Place&&... place) {
    detail::checked_bytes(columns, sizeof(T), rows.where);
    const std::size_t pitch = detail::round_up(columns, step);
    const auto padded = detail::shape<2>::packed(row_major, {rows, pitch}, sizeof(T), rows.where);
    storage_ = device_buffer<T>({padded.size(), rows.where}, place...);
    view_ = storage_.view(rows, pitch).slice(whole, range{0, columns.value});
    if (detail::observer* const w = detail::active_observer(); w != nullptr && !view_.empty()) {
      w->padded(*tag_of(view_).record, (pitch - columns) * sizeof(T));
    }
  }

  /// Leaves `other` empty.
  pitched_buffer(pitched_buffer&& other) noexcept
      : storage_(std::move(other.storage_)), view_(std::exchange(other.view_, {})) {}
  /// Frees this buffer's memory, and leaves `other` empty.
  pitched_buffer& operator=(pitched_buffer&& other) noexcept {
    storage_ = std::move(other.storage_);
    view_ = std::exchange(other.view_, {});
    return *this;
  }
  ~pitched_buffer() = default;

  /// The number of rows.
  [[nodiscard]] std::size_t rows() const noexcept { return shape_of(view_).extents[0]; }
  /// The number of elements in a row.
  [[nodiscard]] std::size_t columns() const noexcept { return shape_of(view_).extents[1]; }
  /// The distance from one row to the next in elements, which BLAS calls the leading dimension.
  [[nodiscard]] std::size_t pitch() const noexcept { return detail::round_up(columns(), step); }
  /// The same in bytes.
  [[nodiscard]] std::size_t pitch_bytes() const noexcept { return pitch() * sizeof(T); }
  /// The number of elements, not counting the padding.
  [[nodiscard]] std::size_t size() const noexcept { return view_.size(); }
  /// Whether there are no elements.
  [[nodiscard]] bool empty() const noexcept { return view_.empty(); }
  /// The address of the first element, or null if there is none.
  [[nodiscard]] T* data() noexcept { return view_.data(); }
  [[nodiscard]] const T* data() const noexcept { return view_.data(); }  ///< @overload
  /// The device that it was made on.
  [[nodiscard]] hipbuf::device device(call_site where = call_site::here()) const { return storage_.device(where); }
  /// As on a device_buffer.
  void used_on(const stream_ref& s, call_site where = call_site::here()) const { storage_.used_on(s, where); }

  /// The elements, indexed by row and column.
  [[nodiscard]] device_view<T, 2> view() & noexcept { return view_; }
  [[nodiscard]] device_view<const T, 2> view() const& noexcept { return view_; }  ///< @overload

  /// @cond
  void view() const&& = delete;  // a view of a temporary owner would dangle
  friend device_view<T, 2> contents_of(pitched_buffer& b) noexcept { return b.view_; }
  friend device_view<const T, 2> contents_of(const pitched_buffer& b) noexcept { return b.view_; }
  /// @endcond

 private:
  /// The fewest elements that make a multiple of 256 bytes.
  static constexpr std::size_t step = detail::base_alignment / std::gcd(detail::base_alignment, sizeof(T));

  device_buffer<T> storage_;
  device_view<T, 2> view_;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE
