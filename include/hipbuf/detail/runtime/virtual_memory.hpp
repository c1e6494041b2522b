// HIP's calls that map memory into a range of addresses, a page at a time.
#pragma once

#include <hipbuf/detail/runtime/capture.hpp>
#include <hipbuf/detail/runtime/device_queries.hpp>
#include <hipbuf/detail/runtime/exit_watch.hpp>
#include <hipbuf/detail/runtime/mapped_ranges.hpp>
#include <hipbuf/detail/runtime/peer_grants.hpp>
#include <optional>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

#if HIP_VERSION >= 50700000 || defined(HIPBUF_SIMULATOR)

/// A range of addresses on one device, which is current in every call.
class address_range final : restricted_memory {
 public:
  /// Reserves addresses and no memory: `bytes` of them, or the most that the runtime grants by halving that.
  address_range(int device, std::size_t bytes, std::size_t page, call_site where) : device_(device), page_(page) {
    pages_.resize(bytes / page);
    int version = 0;
    check_call(hipRuntimeGetVersion(&version), "hipRuntimeGetVersion", where);
    unmaps_many_ = on_nvidia || version >= 71'400'000;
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
    listed_.emplace(static_cast<restricted_memory&>(*this), device, where);
  }
  address_range(const address_range&) = delete;
  address_range& operator=(const address_range&) = delete;
  /// Nothing is mapped.
  ~address_range() {
    listed_.reset();
    --mapped_ranges;
    if (!process().exiting) report_call(hipMemAddressFree(driver_address(base_), size()), "hipMemAddressFree");
  }

  [[nodiscard]] std::byte* base() const noexcept { return base_; }
  [[nodiscard]] std::size_t size() const noexcept { return pages_.size() * page_; }

  /// Maps whole pages. False, with nothing done, if there is not enough memory. Before ROCm 7.14 the first of them
  /// waits
  /// for the ordinary streams.
  bool map(std::byte* start, std::size_t bytes, call_site where) {
    check_call(bind_driver(device_), "hipSetDevice", where);
    const hipMemAllocationProp wanted = properties(device_);

    hipError_t status = hipSuccess;
    std::size_t done = 0;
    for (; status == hipSuccess && done < bytes; done += status == hipSuccess ? page_ : 0) {
      hipMemGenericAllocationHandle_t& memory = page_at(start + done).memory;
      status = hipMemCreate(&memory, page_, &wanted, 0);
      if (status != hipSuccess) break;
      status = hipMemMap(driver_address(start + done), page_, 0, memory, 0);
      if (status != hipSuccess) (void)hipMemRelease(memory);
    }
    if (status == hipSuccess) status = open(start, bytes);
    if (status == hipSuccess) return true;
    (void)hipGetLastError();
    unmap(start, done);
    if (status != hipErrorOutOfMemory) throw_hip_error(status, "mapping virtual memory", where);
    return false;
  }

  /// Unmaps whole pages that no work uses.
  void unmap(std::byte* start, std::size_t bytes) noexcept {
    report_call(bind_driver(device_), "hipSetDevice");
    {
      const std::lock_guard hold(peer_grants::of(device_).lock);
      mark(start, bytes, false);
    }
    const std::size_t step = unmaps_many_ ? bytes : page_;
    for (std::size_t done = 0; done != bytes; done += step)
      report_call(hipMemUnmap(driver_address(start + done), step), "hipMemUnmap");
    for (std::size_t done = 0; done != bytes; done += page_)
      report_call(hipMemRelease(page_at(start + done).memory), "hipMemRelease");
  }

  static hipMemAllocationProp properties(int device) noexcept {
    hipMemAllocationProp result{};
    result.type = hipMemAllocationTypePinned;
    result.location.type = hipMemLocationTypeDevice;
    result.location.id = device;
    return result;
  }

 private:
  struct page_state {
    hipMemGenericAllocationHandle_t memory{};
    bool is_open = false;  ///< The lock of the device's peer_grants guards this.
  };

  /// Lets the device and its guests use pages that have just been mapped.
  hipError_t open(std::byte* start, std::size_t bytes) {
    peer_grants& grants = peer_grants::of(device_);
    const std::lock_guard hold(grants.lock);
    hipError_t status = grant(start, bytes, device_);
    for (const int guest : grants.guests) {
      if (status == hipSuccess) status = grant(start, bytes, guest);
    }
    mark(start, bytes, true);
    return status;
  }

  void admit(int guest, call_site where) override {
    for (std::size_t first = 0, end = 0; first < pages_.size(); first = end + 1) {
      for (end = first; end < pages_.size() && pages_[end].is_open;) ++end;
      if (end != first)
        check_call(grant(base_ + first * page_, (end - first) * page_, guest), "hipMemSetAccess", where);
    }
  }

  static hipError_t grant(std::byte* start, std::size_t bytes, int device) noexcept {
    const hipMemAccessDesc access = access_for(device);
    return hipMemSetAccess(driver_address(start), bytes, &access, 1);
  }

  void mark(const std::byte* start, std::size_t bytes, bool is_open) noexcept {
    for (std::size_t done = 0; done != bytes; done += page_) page_at(start + done).is_open = is_open;
  }

  page_state& page_at(const std::byte* address) noexcept {
    return pages_[static_cast<std::size_t>(address - base_) / page_];
  }

  int device_;
  std::size_t page_;
  std::byte* base_ = nullptr;
  /// Before ROCm 7.14 a call takes one mapping. From then on each call waits for the device.
  bool unmaps_many_ = false;
  std::vector<page_state> pages_;
  std::optional<listed_memory> listed_;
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
