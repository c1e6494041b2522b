// Ranges of addresses, and memory that is mapped into them.
#pragma once

#include "memory.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

inline constexpr std::size_t mapping_granularity = 4096;

namespace hip {

inline hipError_t hipMemGetAllocationGranularity(std::size_t* granularity, const hipMemAllocationProp* /*properties*/,
                                                 hipMemAllocationGranularity_flags /*option*/) {
  return api(__func__, passive, [&](session&) { out(granularity) = mapping_granularity; });
}

inline hipError_t hipMemAddressReserve(void** result, std::size_t size, std::size_t alignment_asked, void* /*hint*/,
                                       unsigned long long flags) {
  return api(__func__, unsafe, [&](session& s) {
    require(!s.m.tests.runtime.lacks_virtual_memory, hipErrorNotSupported);
    require(size != 0 && size % mapping_granularity == 0 && flags == 0);
    const std::size_t step = std::max(alignment_asked, mapping_granularity);
    auto* const all =
        static_cast<char*>(mmap(nullptr, size + step, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    require(all != MAP_FAILED, hipErrorOutOfMemory);
    const std::size_t before = -number(all) % step;
    if (before != 0) munmap(all, before);
    munmap(all + before + size, step - before);
    s.m.address_ranges[number(all + before)] = size;
    out(result) = all + before;
  });
}

inline hipError_t hipMemAddressFree(void* address, std::size_t size) {
  return api(__func__, releases | unsafe, [&](session& s) {
    const auto range = s.m.address_ranges.find(number(address));
    require(range != s.m.address_ranges.end() && range->second == size);
    const auto next = s.m.allocations.lower_bound(number(address));
    require(next == s.m.allocations.end() || next->first - number(address) >= size, hipErrorInvalidValue,
            "memory is still mapped in the range");
    s.m.address_ranges.erase(range);
    munmap(address, size);
  });
}

inline hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, std::size_t size,
                               const hipMemAllocationProp* properties, unsigned long long flags) {
  return api(__func__, unsafe, [&](session& s) {
    require(properties != nullptr && properties->location.type == hipMemLocationTypeDevice && flags == 0 && size != 0 &&
            size % mapping_granularity == 0);
    device_state& d = s.m.device(properties->location.id);
    require(size <= d.available(), hipErrorOutOfMemory);
    s.m.mappables.add(handle, {properties->location.id, size});
    d.used += size;
  });
}

inline hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle) {
  return api(__func__, releases | unsafe, [&](session& s) {
    const auto memory = s.m.mappables.remove(handle);
    s.m.device(memory->device).used -= memory->size;
  });
}

/// The memory cannot be used until hipMemSetAccess, and holds garbage each time that it is mapped.
inline hipError_t hipMemMap(void* address, std::size_t size, std::size_t offset, hipMemGenericAllocationHandle_t handle,
                            unsigned long long flags) {
  return api(__func__, unsafe, [&](session& s) {
    const auto memory = s.m.mappables.at(handle);
    require(offset == 0 && flags == 0 && size == memory->size && find_allocation(s, address) == nullptr);
    auto range = s.m.address_ranges.upper_bound(number(address));
    require(range != s.m.address_ranges.begin() &&
                number(address) + size <= std::prev(range)->first + std::prev(range)->second,
            hipErrorInvalidValue, "the addresses are not reserved");
    if (s.m.tests.runtime.mapping_waits) wait_for(s, tails(s, memory->device, false));
    auto made = std::make_shared<allocation>(
        allocation{static_cast<char*>(address), size, memory->device, allocation::kind::mapped});
    made->guests = std::make_shared<std::uint64_t>();
    s.m.allocations[number(address)] = std::move(made);
  });
}

inline hipError_t hipMemSetAccess(void* address, std::size_t size, const hipMemAccessDesc* access, std::size_t count) {
  return api(__func__, unsafe, [&](session& s) {
    require(access != nullptr && count == 1 && mapped_bytes(s, address, size) >= size);
    require(mprotect(address, size, PROT_READ | PROT_WRITE) == 0, hipErrorOutOfMemory);
    s.m.device(access->location.id);
    for (std::size_t done = 0; done < size;) {
      const auto a = find_allocation(s, static_cast<char*>(address) + done);
      if (*a->guests == 0) fill_with_garbage(a->begin, a->size);
      *a->guests |= std::uint64_t{1} << access->location.id;
      done += a->size;
    }
  });
}

/// As before ROCm 7.14 it waits for nothing, so work that is still queued on the memory fails.
inline hipError_t hipMemUnmap(void* address, std::size_t size) {
  return api(__func__, releases | unsafe, [&](session& s) {
    const bool many = s.m.tests.runtime.unmaps_many;
    if (many) drain_device(s, allocation_to_free(s, address)->device);
    for (std::size_t done = 0; done < size;) {
      const auto a = allocation_to_free(s, static_cast<char*>(address) + done);
      require(a->type == allocation::kind::mapped && (many || a->size == size), hipErrorInvalidValue,
              "AMD's runtime unmaps one whole mapping in each call");
      done += a->size;
      release(s.m, *a);
    }
  });
}

}  // namespace hip

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
