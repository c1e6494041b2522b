/// @file
/// Pinning memory that the caller owns.
#pragma once

#include <hipbuf/detail/owner.hpp>

namespace hipbuf {

namespace detail {

[[gnu::noinline]] inline allocation* pin(std::byte* base, std::size_t bytes, int device, call_site where) {
  observer* const w = start_checker(where);
  const device_scope scope(device, where);
  spare_record record(take_record());
  record->base = base;
  record->bytes = bytes;
  record->kind = memory_kind::pinned;
  record->device = static_cast<std::uint8_t>(device);
  record->borrowed = true;
  const char* const pinned_already = "pinned already, at least in part";
  const auto refuse = [&](const char* reason) {
    fail<usage_error>(where, "the %zu bytes at %p cannot be pinned: they are %s", bytes, static_cast<void*>(base),
                      reason);
  };
  // Some ROCm versions accept a second registration, and then the first is lost when either is undone.
  for (const std::byte* end : {base, base + bytes - 1}) {
    memory_kind kind{};
    int ignored = 0;
    check_call(query_address(end, kind, ignored), "hipPointerGetAttributes", where);
    if (kind != memory_kind::pageable) refuse(kind == memory_kind::pinned ? pinned_already : "not host memory");
  }
  if (!list_pinned(*record)) refuse(pinned_already);
  const hipError_t status = hipHostRegister(base, bytes, hipHostRegisterPortable | hipHostRegisterMapped);
  if (status != hipSuccess) unlist_pinned(*record);
  if (status == hipErrorHostMemoryAlreadyRegistered) {  // others have pinned a part that includes neither end
    (void)hipGetLastError();
    refuse(pinned_already);
  }
  check_call(status, "hipHostRegister", where);
  watch_for_exit();
  allocation* const pinned = record.release();
  try {
    memory_kind kind{};
    check_call(query_address(base, kind, device, &pinned->mapped), "hipPointerGetAttributes", where);
    if (w != nullptr) w->allocated({base, pinned}, {bytes, 1, 1, where});
  } catch (...) {
    release(*pinned);
    throw;
  }
  return pinned;
}

}  // namespace detail

/// Keeps a range of the caller's memory page-locked, so that copies of it, by any name, are as those of a
/// pinned_buffer. It is move-only. Destroying it waits for the library's transfers; the memory must outlive it.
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
    std::byte* const base = detail::as_address(elements.data());
    this->device_ = detail::current_device(where);
    this->adopt({base, detail::pin(base, elements.size_bytes(), this->device_, where)}, elements.size());
  }
};

/// Deduces the element type from the range.
template <detail::lasting_range Range>
pinned_region(Range&&) -> pinned_region<detail::range_element<Range>>;

}  // namespace hipbuf
