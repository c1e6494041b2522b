// Keeps the calls that AMD cannot make across two mappings of virtual memory inside one.
#pragma once

#include <algorithm>
#include <atomic>
#include <hipbuf/detail/base/failure.hpp>
#include <hipbuf/detail/base/sizes.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

/// Every mapping starts and ends at a multiple of this.
inline constexpr std::size_t mapping_bytes = 2 * mebibyte;

/// How many ranges of addresses the library maps memory into.
HIPBUF_DETAIL_SHARED inline constinit std::atomic<int> mapped_ranges{0};

/// How many of `bytes` from `address` on one memset or pitched copy can reach.
inline std::size_t within_mapping(const std::byte* address, std::size_t bytes) noexcept {
  // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): NVIDIA has no use for it
  const std::size_t to_boundary = mapping_bytes - reinterpret_cast<std::uintptr_t>(address) % mapping_bytes;
  if (on_nvidia || bytes <= to_boundary || mapped_ranges == 0) return bytes;
  hipDeviceptr_t base{};
  std::size_t size = 0;
  if (const hipError_t status = hipMemGetAddressRange(&base, &size, driver_address(address)); status != hipSuccess) {
    forget_expected_status(status);  // pageable memory
    return bytes;
  }
  return std::min(bytes, size - static_cast<std::size_t>(address - reinterpret_cast<const std::byte*>(base)));
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
