// HIP's calls that map memory into a range of addresses, a page at a time.
#pragma once

#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/device_queries.hpp>
#include <hipbuf/detail/runtime/mapped_ranges.hpp>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

#if HIP_VERSION >= 50700000 || defined(HIPBUF_SIMULATOR)

/// A range of addresses on one device, which is current in every call.
class address_range {
 public:
  /// Reserves addresses and no memory: `bytes` of them, or the most that the runtime grants by halving that.
  address_range(int device, std::size_t bytes, std::size_t page, call_site where) : device_(device), page_(page) {
    pages_.resize(bytes / page);
    check_call(bind_driver(device), "hipSetDevice", where);
    hipDeviceptr_t base{};
    hipError_t status = hipSuccess;
    while ((status = hipMemAddressReserve(&base, size(), page, {}, 0)) == hipErrorOutOfMemory && pages_.size() > 1) {
      (void)hipGetLastError();
      pages_.resize(pages_.size() / 2);
    }
    check_call(status, "hipMemAddressReserve", where);
    base_ = reinterpret_cast<std::byte*>(base);
    watch_for_exit();
    ++mapped_ranges;
  }
  address_range(const address_range&) = delete;
  address_range& operator=(const address_range&) = delete;
  /// Nothing is mapped.
  ~address_range() {
    --mapped_ranges;
    if (!process().exiting) report_call(hipMemAddressFree(driver_address(base_), size()), "hipMemAddressFree");
  }

  [[nodiscard]] std::byte* base() const noexcept { return base_; }
  [[nodiscard]] std::size_t size() const noexcept { return pages_.size() * page_; }

  /// Maps whole pages. False, with nothing done, if there is not enough memory.
  bool map(std::byte* start, std::size_t bytes, call_site where) {
    check_call(bind_driver(device_), "hipSetDevice", where);
    const hipMemAllocationProp wanted = properties(device_);
    hipMemAccessDesc access{};
    access.location = wanted.location;
    access.flags = hipMemAccessFlagsProtReadWrite;
    hipError_t status = hipSuccess;
    std::size_t done = 0;
    for (; status == hipSuccess && done < bytes; done += status == hipSuccess ? page_ : 0) {
      hipMemGenericAllocationHandle_t& memory = page_at(start + done);
      status = hipMemCreate(&memory, page_, &wanted, 0);
      if (status != hipSuccess) break;
      status = hipMemMap(driver_address(start + done), page_, 0, memory, 0);
      if (status != hipSuccess) (void)hipMemRelease(memory);
    }
    if (status == hipSuccess) status = hipMemSetAccess(driver_address(start), bytes, &access, 1);
    if (status == hipSuccess) return true;
    (void)hipGetLastError();
    unmap(start, done);
    if (status != hipErrorOutOfMemory) throw_hip_error(status, "mapping virtual memory", where);
    return false;
  }

  /// Unmaps whole pages that no work uses. AMD takes one mapping in each call.
  void unmap(std::byte* start, std::size_t bytes) noexcept {
    report_call(bind_driver(device_), "hipSetDevice");
    for (std::byte* page = start; page != start + bytes; page += page_) {
      report_call(hipMemUnmap(driver_address(page), page_), "hipMemUnmap");
      report_call(hipMemRelease(page_at(page)), "hipMemRelease");
    }
  }

  static hipMemAllocationProp properties(int device) noexcept {
    hipMemAllocationProp result{};
    result.type = hipMemAllocationTypePinned;
    result.location.type = hipMemLocationTypeDevice;
    result.location.id = device;
    return result;
  }

 private:
  hipMemGenericAllocationHandle_t& page_at(const std::byte* address) noexcept {
    return pages_[static_cast<std::size_t>(address - base_) / page_];
  }

  int device_;
  std::size_t page_;
  std::byte* base_ = nullptr;
  std::vector<hipMemGenericAllocationHandle_t> pages_;
};

/// The size of a page of the current device, which is `device`, or 0 if memory cannot be mapped there.
inline std::size_t mappable_page_bytes(int device, call_site where) {
  int supported = 0;
  std::size_t least = 0;
  const hipMemAllocationProp wanted = address_range::properties(device);
  // HIP's NVIDIA platform does not always pass the attribute on, and there the next call answers.
  if (hipDeviceGetAttribute(&supported, hipDeviceAttributeVirtualMemoryManagementSupported, device) != hipSuccess) {
    (void)hipGetLastError();
  }
  if (supported == 0 && !on_nvidia) return 0;
  check_call(bind_driver(device), "hipSetDevice", where);
  if (hipMemGetAllocationGranularity(&least, &wanted, hipMemAllocationGranularityMinimum) != hipSuccess) {
    (void)hipGetLastError();
    return 0;
  }
  return least == 0 ? 0 : round_up(mapping_bytes, least);
}

#define HIPBUF_DETAIL_VIRTUAL_MEMORY

#endif

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail
