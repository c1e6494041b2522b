/// @file
/// Pinning memory that the caller owns.
#pragma once

#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/owner/host_owner.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/view.hpp>
#include <span>

namespace hipbuf::inline HIPBUF_RELEASE {

/// Keeps a range of the caller's memory page-locked, so that copies of it, by any name, are as those of a
/// pinned_buffer. It is move-only. Destroying it waits for the library's transfers; the memory must outlive it.
/// It has the members of a pinned_buffer, but for those that clone and resize.
template <class T>
class pinned_region : public detail::host_owner<T, detail::host_space> {
 public:
  /// Pins nothing.
  pinned_region() noexcept = default;

  /// Pins a contiguous range, by way of the current device. An empty range calls nothing.
  /// @throws usage_error if any of it is pinned already, or it is not host memory.
  /// @throws hip_error if the runtime fails.
  template <detail::lasting_range Range>
    requires(std::is_same_v<detail::range_element<Range>, T> &&
             !std::is_same_v<std::remove_cvref_t<Range>, pinned_region>)
  explicit pinned_region(Range&& range,
                         call_site where = call_site::here()) {  // NOLINT(bugprone-forwarding-reference-overload)
    const std::span elements(range);
    if (elements.empty()) return;
    this->device_ = detail::current_device(where);
    const detail::request asked{.bytes = elements.size_bytes(),
                                .element = sizeof(T),
                                .where = where,
                                .device = this->device_,
                                .existing = detail::as_address(elements.data())};
    detail::start_observer(where);
    this->hold(detail::allocate_owned(detail::region_source(), asked), elements.size());
  }
};

/// Deduces the element type from the range.
template <detail::lasting_range Range>
pinned_region(Range&&) -> pinned_region<detail::range_element<Range>>;

}  // namespace hipbuf::inline HIPBUF_RELEASE
